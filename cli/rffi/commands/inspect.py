"""`rffi inspect`."""

from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rffi.options import AsJson, CaptureFile, with_settings
from rffi.output import burst_line, note, print_json, say
from rffi_radio.checks.errors import RadioError
from rffi_radio.protocols.registry import PROTOCOLS

if TYPE_CHECKING:
    from rffi_radio.files import Capture
    from rffi_radio.settings import RadioSettings

app = typer.Typer()

MOST_LISTED = 50


@app.command()
@with_settings
def inspect(
    settings: dict[str, Any],
    file: CaptureFile,
    png: Annotated[Path | None, typer.Option(help="Save a spectrogram here, with the bursts marked")] = None,
    as_json: AsJson = False,
) -> None:
    """Show a capture's bursts and their quality, and why any are missing or unusable. Needs no service."""
    from rffi.sources import local_bursts, whereabouts
    from rffi_radio.diagnosis.advice import explain

    if png and png.exists() and png.suffix.lower() != ".png":
        raise typer.BadParameter(f"{png} exists and is not a picture; name a .png file")
    capture, targets = _open(file, settings)
    bursts, used = local_bursts(capture, targets), capture.settings
    usable = sum(burst["usable"] for burst in bursts)
    busiest = max(targets, key=lambda target: sum(_is_at(burst, whereabouts(target, 0)) for burst in bursts))
    causes = explain(capture, busiest, bursts)
    if as_json:
        print_json({"settings": used.model_dump(), "samples": capture.sample_count, "bursts": bursts, "causes": causes})
    else:
        tuning = f" around {used.center_frequency / 1e6:.10g} MHz" if used.center_frequency else ""
        say(
            f"{file}: {capture.sample_count} {used.datatype} samples at {used.sample_rate / 1e6:.10g} MS/s"
            f"{tuning}, {capture.sample_count / used.sample_rate:.6g} s"
        )
        for number, burst in enumerate(bursts[:MOST_LISTED], 1):
            quality = f"{burst['clipped']:4.0%} clipped" + _unusable(burst)
            say(f"{number:3}  sample {round(burst['start_sample']):<10}{burst_line(burst)}  {quality}")
        more = f"; the first {MOST_LISTED} are listed, and --json lists all" if len(bursts) > MOST_LISTED else ""
        say(f"{len(bursts)} {used.protocol} burst(s), {usable} usable{more}", *causes)
    if png:
        from rffi.picture import save_picture

        save_picture(png, capture, bursts)
        note(f"the spectrogram is in {png}")


def _open(file: Path, settings: dict[str, Any]) -> tuple["Capture", list["RadioSettings"]]:
    """A rate that the protocol cannot have may be the right one, for another protocol."""
    from rffi.sources import local_bursts, open_source

    try:
        return open_source(file, settings)
    except RadioError as error:
        for protocol, factor in product(PROTOCOLS if error.field == "sample_rate" else (), (None, "auto")):
            found = 0
            with suppress(RadioError):
                other = open_source(file, {"spreading_factor": factor} | settings | {"protocol": protocol})
                found = sum(burst["usable"] for burst in local_bursts(*other))
            if found:
                flags = f"--protocol {protocol}" + (f" --spreading-factor {factor}" if factor else "")
                raise RadioError("protocol", f"it is another: pass {flags}. That finds {found} burst(s).") from None
        raise


def _is_at(burst: dict[str, Any], place: dict[str, Any]) -> bool:
    return all(burst[name] == value for name, value in place.items() if name != "time_s")


def _unusable(burst: dict[str, Any]) -> str:
    damage = f" ({burst['damage']})" if burst["damage"] else ""
    return f", unusable: {burst['fault']}{damage}" if burst["fault"] else ""
