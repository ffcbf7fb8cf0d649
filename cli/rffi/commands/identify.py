"""`rffi identify`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rffi.options import AsJson, CaptureFile, with_service_flags, with_settings
from rffi.output import print_verdict, say

if TYPE_CHECKING:
    from rffi.calls import Calls

app = typer.Typer()


@app.command()
@with_service_flags
@with_settings
def identify(
    service: dict[str, Any],
    settings: dict[str, Any],
    file: CaptureFile,
    classify: Annotated[
        bool, typer.Option("--classify", help="Also give the class that the model's head names")
    ] = False,
    offline: Annotated[bool, typer.Option("--offline", help="Judge here, by the data folder, with no service")] = False,
    as_json: AsJson = False,
) -> None:
    """Say who sent the bursts in a capture. The exit status is 0 for any verdict; `verify` is the one for scripts."""
    with _judge(service, offline) as judge:
        verdict = judge.identify(file, classify=classify, **settings)
    print_verdict(verdict, as_json)
    if not as_json and (named := verdict.get("classification")):
        say(f"classification: {named['label']} (probability {named['probability']:.3f}), which authenticates nobody")


def _judge(service: dict[str, Any], offline: bool) -> "Calls":
    import rffi

    if offline:
        return rffi.Identifier(service.get("data_dir", Path("rffi-data")), create=False)
    return rffi.Client(**service)
