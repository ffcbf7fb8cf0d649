"""`rffi evaluate`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from rffi.commands.train import Data, Seed, Shuffled, Strangers, Test, open_source
from rffi.options import AsJson, DataDir, with_settings
from rffi.output import print_json, print_table, say

app = typer.Typer()


@app.command()
@with_settings
def evaluate(
    settings: dict[str, Any],
    data: Data,
    model: Annotated[
        str | None, typer.Option(help="As in lora/2 or lora/starter", show_default="the active one")
    ] = None,
    out: Annotated[Path, typer.Option(help="The folder for report.json and report.html")] = Path("rffi-report"),
    data_dir: DataDir = None,
    test: Test = None,
    strangers: Strangers = None,
    shuffled: Shuffled = False,
    seed: Seed = 0,
    save: Annotated[bool, typer.Option("--save", help="Also write each burst's scores and embedding")] = False,
    as_json: AsJson = False,
) -> None:
    """Enrol part of a labelled data set, test a model on the rest, and write a report. The gallery is not touched."""
    source = open_source(data, test, settings)
    import orjson

    from rffi_service.admin import data_folder as admin
    from rffi_service.admin import promotion
    from rffi_service.config import Config
    from rffi_training import jobs
    from rffi_training.data.loading import Source
    from rffi_training.evaluation.noise import noise_sweep
    from rffi_training.evaluation.report import render
    from rffi_training.evaluation.summary import save_bursts, summarise
    from rffi_training.evaluation.waveform import received_and_fitted

    config = Config.load(data_dir=data_dir)
    if model is None:
        bundle = admin.active_bundle(config.data_dir, source.protocol())
    else:
        with admin.opened(config) as (_, store):
            bundle = promotion.find(store, model)
    job = jobs.Job(source.assuming(bundle.protocol), config.data_dir / "cache", seed, strangers, shuffled)
    out.mkdir(parents=True, exist_ok=True)
    trial = jobs.evaluate(job, bundle)
    name = " and ".join(Source(path).name for path in (data, test) if path)
    summary = summarise(trial, name, seed, noise_sweep(trial, job.source))
    if save:
        save_bursts(trial, out / "scores.npz")
    (out / "report.json").write_bytes(orjson.dumps(summary, option=orjson.OPT_INDENT_2))
    page = render(trial, summary, received_and_fitted(job.source, bundle.manifest.front_end))
    (out / "report.html").write_text(page, "utf-8")
    if as_json:
        print_json(summary)
        return
    say(f"{bundle.name}, tested on {summary['split']}:")
    rows = ((name, *(f"{share:.2%}" for share in figure.values())) for name, figure in summary["figures"].items())
    print_table(("figure", "value", "95% from", "to"), rows)
    alone = ((name, *(f"{one['value']:.2%}" for one in row.values())) for name, row in summary["ablations"].items())
    print_table(("evidence", *summary["ablations"]["all_evidence"]), alone)
    say(*summary["notes"], f"Wrote report.json, report.html{' and scores.npz' * save} in {out}")
