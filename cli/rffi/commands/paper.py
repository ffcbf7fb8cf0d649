"""`rffi paper`."""

import os
import shlex
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rffi.commands.train import Seed, open_source
from rffi.output import say

if TYPE_CHECKING:
    from rffi_service.config import Config

app = typer.Typer()

DAYS = 4  # as in the KAN paper: three to train on, and one to test on


@app.command()
def paper(
    recipe: Annotated[str, typer.Argument(help="wifi-paper, lora-paper, or a .toml file", show_default=False)],
    data_dir: Annotated[
        Path | None, typer.Option(help="A folder with no devices", show_default="./rffi-RECIPE")
    ] = None,
    changes: Annotated[list[str] | None, typer.Option("--set", help="Change the recipe: training.epochs=3")] = None,
    devices: Annotated[int, typer.Option(min=2)] = 6,
    packets: Annotated[int, typer.Option(min=4, help="Per device and day")] = 60,
    seed: Seed = 0,
    port: Annotated[int | None, typer.Option(show_default="8000")] = None,
) -> None:
    """Simulate a fleet, train a paper's classifier on it, enrol the fleet, and serve the result."""
    source = open_source(Path(), None, {})
    from dataclasses import replace

    from rffi import Identifier
    from rffi_radio.simulator.dataset import write_dataset
    from rffi_radio.simulator.scene import usual_scene
    from rffi_service.admin import data_folder as admin
    from rffi_service.config import Config
    from rffi_store.store import ModelStore
    from rffi_training import jobs
    from rffi_training.recipe import load_recipe

    plan = load_recipe(recipe, changes or ())
    config = Config.load(data_dir=data_dir or Path(f"rffi-{plan.name}"), port=port)
    _check_unused(config)
    protocol = plan.front_end.protocol
    captures = config.data_dir / f"captures-{protocol}-{devices}x{packets}-{seed}"
    if not captures.exists():  # an interrupted run resumes on the same files
        staged = Path(tempfile.mkdtemp(prefix=".captures-", dir=config.data_dir))
        write_dataset(staged, usual_scene(protocol, seed), range(devices), range(DAYS), packets)
        staged.rename(captures)
    job = jobs.Job(replace(source, path=captures), config.data_dir / "cache", seed, strangers=0)
    bundle = jobs.train(job, plan, ModelStore(config.models_dir)).bundle
    admin.promote(config.data_dir, bundle.name)
    with Identifier(config.data_dir, provider="cpu") as identifier:
        for day in range(DAYS - 1):
            for file in sorted(captures.glob(f"day-{day}/*.sigmf-meta")):
                identifier.enroll(file.stem, file, force=True)
    probe, folder = captures / f"day-{DAYS - 1}" / "device-0.sigmf-meta", str(config.data_dir)
    flags = ["--classify", "--url", f"http://127.0.0.1:{config.port}", "--data-dir", folder]
    say(
        f"{bundle.name} names {bundle.manifest.held_out.figures['accuracy']:.1%} of the last day's simulated packets.",
        "Once it is served, try:",
        f"  rffi identify {shlex.join([*flags, str(probe)])}",
    )
    # A process of its own, so that the service holds no torch.
    serve = ["-m", "rffi", "serve", "--data-dir", folder, "--port", str(config.port)]
    os.execv(sys.executable, [sys.executable, *serve])


def _check_unused(config: "Config") -> None:
    """The model is activated with no comparison, and simulated radios are enrolled: neither may touch a real fleet."""
    from sqlalchemy import select

    from rffi_service.admin import data_folder as admin
    from rffi_service.database.tables import devices

    if config.url:
        raise ValueError("this command makes a gallery of its own: unset RFFI_DATABASE_URL")
    with admin.opened(config) as (database, _), database.read() as connection:
        if connection.scalar(select(devices.c.device_id).limit(1)):
            folder = config.data_dir
            raise ValueError(f"{folder} has devices: pass another --data-dir, or run `rffi serve --data-dir {folder}`")
