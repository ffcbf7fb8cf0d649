"""`rffi serve`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from rffi.options import DataDir

app = typer.Typer()


@app.command()
def serve(
    data_dir: DataDir = None,
    host: Annotated[str | None, typer.Option(help="0.0.0.0 lets other machines in", show_default="127.0.0.1")] = None,
    port: Annotated[int | None, typer.Option(show_default="8000")] = None,
    workers: Annotated[int | None, typer.Option(help="Processes; one for each core at most", show_default="1")] = None,
    provider: Annotated[str | None, typer.Option(help="auto, cpu or cuda", show_default="auto")] = None,
    stranger_accept_rate: Annotated[
        float | None, typer.Option(help="The share of strangers' packets that may be accepted", show_default="0.01")
    ] = None,
    tls_cert: Annotated[Path | None, typer.Option(help="Serve HTTPS with this PEM certificate chain")] = None,
    tls_key: Annotated[Path | None, typer.Option(help="The certificate's PEM private key")] = None,
) -> None:
    """Run the service. Each flag is also a variable, such as RFFI_DATA_DIR; docs/operations.md lists the others."""
    flags = dict(locals())
    # BLAS starts its threads, one for each core, when it is imported.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    from rffi_service import server
    from rffi_service.config import Config

    server.serve(Config.load(**flags))
