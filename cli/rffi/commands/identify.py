"""`rffi identify`."""

from typing import TYPE_CHECKING, Any

import typer

from rffi.options import AsJson, CaptureFile, with_client, with_settings
from rffi.output import print_verdict

if TYPE_CHECKING:
    from rffi.client import Client

app = typer.Typer()


@app.command()
@with_client
@with_settings
def identify(client: "Client", settings: dict[str, Any], file: CaptureFile, as_json: AsJson = False) -> None:
    """Say who sent the bursts in a capture. The exit status is 0 for any verdict; `verify` is the one for scripts."""
    print_verdict(client.identify(file, **settings), as_json)
