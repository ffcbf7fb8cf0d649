"""A trial as one HTML page that needs no other file."""

import base64
import io
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from html import escape
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rffi_radio.front_end import Fit
from rffi_training.evaluation import plots
from rffi_training.evaluation.ablations import COMPARED, METHODS
from rffi_training.evaluation.figures import MEANINGS, binomial_interval
from rffi_training.evaluation.trial import Trial

PLOT_STYLE = {"text.parse_math": False, "axes.grid": True, "grid.alpha": 0.3, "font.size": 9}
PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>{title}</title>
<style>
body {{ font: 15px/1.45 system-ui, sans-serif; max-width: 70rem; margin: 2rem auto; padding: 0 1rem; color: #1b1f24 }}
td, th {{ text-align: left; padding: .2rem 1.2rem .2rem 0; border-bottom: 1px solid #ddd }}
table {{ border-collapse: collapse }} img {{ width: 100% }} h2 {{ font-size: 1.1rem }}
.note {{ background: #fff6dd; padding: .5rem .8rem }}
.plots {{ display: grid; grid-template-columns: repeat(auto-fill, minmax(24rem, 1fr)); gap: 0 2rem }}
</style>
<h1>{title}</h1>
{body}
</html>
"""


def render(trial: Trial, summary: dict[str, Any], fit: Fit | None) -> str:
    """fit: one burst as received and as fitted, where the data set has waveforms."""
    pictures: dict[str, Callable[[Axes], None]] = {
        "Confusion matrix, by the network's head": partial(plots.confusion_matrix, trial=trial),
        "Map of fingerprints": partial(plots.fingerprint_map, trial=trial),
        "Calibration": partial(plots.reliability, trial=trial),
    }
    if points := summary["accuracy_by_snr"]:
        pictures["Accuracy against SNR"] = partial(plots.accuracy_by_snr, points=points)
    if training := summary["training"]:
        pictures["Training curve"] = partial(plots.training_curve, epochs=training["epochs"])
    if not trial.genuine.all():
        pictures["DET curve"] = partial(plots.det, trial=trial)
    if fit:
        pictures["Fitted against received waveform"] = partial(plots.waveform, received=fit.received, fitted=fit.fitted)
    figures = [(name, *_cells(figure), MEANINGS[name]) for name, figure in summary["figures"].items()]
    ablations = [
        (name.replace("_", " "), *(cell for one in COMPARED for cell in _cells(row.get(one))), METHODS[name])
        for name, row in summary["ablations"].items()
    ]
    pairs = [(*pair["devices"], f"{pair['separation']:.1f}", pair["confused"]) for pair in summary["look_alikes"]]
    scope = (
        f"Tested on {summary['split']}: {len(trial.split.test)} bursts. Enrolled devices: {len(summary['devices'])}. "
        f"Strangers: {len(summary['strangers'])}. Each interval covers a resampling of whole devices and the exact "
        f"binomial interval over bursts. Errors come by device: even if all {len(summary['devices'])} do well, up to "
        f"{binomial_interval(0, len(summary['devices']))[1]:.0%} of their kind may not."
    )
    body = [
        f"<p>{escape(scope)}</p>",
        *(f'<p class="note">{escape(note)}</p>' for note in summary["notes"]),
        _table(("Figure", "Value", "95% interval", "Meaning"), figures),
        "<h2>What each kind of evidence gives</h2>",
        _table(("Evidence", "rank1", "95% interval", "eer", "95% interval", "Method"), ablations),
        '<div class="plots">',
        *(
            f'<div><h2>{title}</h2><img alt="{escape(title)}" src="{_png(draw)}"></div>'
            for title, draw in pictures.items()
        ),
        "</div><h2>Look-alike pairs</h2><p>The devices whose embeddings lie closest, for their spread.</p>",
        _table(("Device", "Device", "Standard deviations apart", "Bursts confused"), pairs),
        "<h2>Recipe and seeds</h2>",
        _table(("Setting", "Value"), _provenance(summary)),
    ]
    return PAGE.format(title=escape(f"{summary['model']} on {summary['data']}"), body="\n".join(body))


def _cells(figure: dict[str, float] | None) -> tuple[str, str]:
    return (f"{figure['value']:.2%}", f"{figure['low']:.2%} to {figure['high']:.2%}") if figure else ("", "")


def _provenance(summary: dict[str, Any]) -> Iterator[tuple[str, object]]:
    yield "the bundle's checksum", summary["checksum"]
    yield "seed of training", summary["training"]["seed"] if summary["training"] else "not recorded in this bundle"
    yield "seed of this split", summary["seed"]
    for section, values in (summary["recipe"] | {"trained on": summary["trained_on"]}).items():
        if isinstance(values, dict):
            values = ", ".join(f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in values.items())
        if values:
            yield section, values


def _table(head: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(tag: str, cells: Sequence[object]) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(str(cell))}</{tag}>" for cell in cells) + "</tr>"

    return "<table>" + line("th", head) + "".join(line("td", row) for row in rows) + "</table>"


def _png(draw: Callable[[Axes], None]) -> str:
    image = io.BytesIO()
    with matplotlib.rc_context(PLOT_STYLE):  # type: ignore[arg-type]
        figure = Figure((5.4, 4), dpi=150, layout="constrained")
        draw(figure.subplots())
        figure.savefig(image, format="png")
    return "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()
