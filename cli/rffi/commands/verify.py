"""`rffi verify`."""

from typing import TYPE_CHECKING, Any

import typer

from rffi.options import AsJson, CaptureFile, Device, with_client, with_settings
from rffi.output import print_verdict

if TYPE_CHECKING:
    from rffi.client import Client

app = typer.Typer()

EXIT_STATUS = {"accept": 0, "reject": 3, "inconclusive": 4}


@app.command()
@with_client
@with_settings
def verify(
    client: "Client", settings: dict[str, Any], device: Device, file: CaptureFile, as_json: AsJson = False
) -> None:
    """Check that a capture comes from a device. Exit status: 0 accepted, 3 rejected, 4 inconclusive."""
    verdict = client.verify(device, file, **settings)
    print_verdict(verdict, as_json)
    raise typer.Exit(EXIT_STATUS[verdict["decision"]])
