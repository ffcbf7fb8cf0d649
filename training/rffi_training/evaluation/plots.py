"""The report's pictures. Each draws one trial on one pair of axes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter
from scipy.special import ndtri

from rffi_matching.rates import det_curve
from rffi_radio.dsp.arrays import Complexes
from rffi_training.data.table import groups
from rffi_training.evaluation.figures import confusion
from rffi_training.evaluation.trial import Trial

MOST_NAMED = 40
MOST_POINTS = 4000
DET_TICKS = np.array([0.001, 0.01, 0.05, 0.2, 0.5, 0.8])


def confusion_matrix(axes: Axes, trial: Trial) -> None:
    devices = trial.enrolled
    counts = confusion(trial)[np.ix_(devices, devices)]
    shares = np.ma.masked_equal(counts / counts.sum(1, keepdims=True).clip(1), 0)
    image = axes.imshow(shares, cmap="viridis_r", norm="log", vmin=0.003, vmax=1)
    axes.figure.colorbar(image, label="share of the sender's bursts", format=PercentFormatter(1, 0))
    if len(devices) <= MOST_NAMED:
        names = [trial.table.names.devices[device][-16:] for device in devices]
        size = 9 if len(devices) <= 15 else 5
        axes.set_xticks(range(len(names)), names, rotation=90, fontsize=size)
        axes.set_yticks(range(len(names)), names, fontsize=size)
    axes.set(xlabel="named", ylabel="sender")
    axes.grid(False)


def det(axes: Axes, trial: Trial) -> None:
    for label, verdicts in (("strangers", trial.verdicts), ("retuned strangers", trial.retuned)):
        if verdicts:
            rates = det_curve(trial.genuine_score[trial.genuine], verdicts.score[~trial.genuine])
            axes.plot(*ndtri(np.clip(rates, DET_TICKS[0] / 2, 0.9)), label=label, clip_on=False, linewidth=2)
    limits = ndtri([DET_TICKS[0] / 2, 0.9])
    axes.plot(limits, limits, ":", color="grey", label="equal errors")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(ndtri(DET_TICKS), [f"{100 * tick:g}%" for tick in DET_TICKS])
    axes.set(xlim=limits, ylim=limits, xlabel="strangers accepted", ylabel="enrolled devices missed")
    axes.legend()


def reliability(axes: Axes, trial: Trial) -> None:
    confidence = trial.verdicts.confidence
    bins = groups(np.arange(len(confidence)), np.minimum(confidence * 10, 9).astype(int))
    stated, borne_out = ([values[rows].mean() for rows in bins] for values in (confidence, trial.right))
    axes.plot([0, 1], [0, 1], ":", color="grey")
    axes.scatter(stated, borne_out, [15 + 500 * len(rows) / len(confidence) for rows in bins], clip_on=False)
    axes.set(xlabel="stated confidence (area: bursts)", ylabel="first candidate was the sender")


def accuracy_by_snr(axes: Axes, points: Sequence[Mapping[str, Any]]) -> None:
    """points: those of `noise_sweep`, as the summary has them."""
    curves = {"accuracy": "the network's head", "rank1": "all evidence", "genuine_accepted": "accepted"}
    for (name, label), style in zip(curves.items(), ("o-", "s--", "^:"), strict=True):
        axes.plot([point["snr_db"] for point in points], [point[name] for point in points], style, label=label)
    axes.axvline(points[0]["snr_db"], color="grey", linewidth=1, label="as recorded")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set(xlabel="SNR (dB), lowered by adding noise", ylabel="right", ylim=(-0.03, 1.03))
    axes.legend()


def training_curve(axes: Axes, epochs: Sequence[Mapping[str, float]]) -> None:
    numbers, shares = np.arange(1, len(epochs) + 1), axes.twinx()
    curves = (
        (axes, "loss", "training loss", "C0o-"),
        (axes, "validation_loss", "validation loss", "C1o-"),
        (shares, "validation_accuracy", "validation accuracy", "C2s--"),
        (shares, "outside_grid", "KAN inputs outside the grid", "C3^:"),
    )
    lines = [
        own.plot(numbers, [epoch.get(name, np.nan) for epoch in epochs], style, label=label, markersize=3)[0]
        for own, name, label, style in curves
        if any(name in epoch for epoch in epochs)
    ]
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    axes.set(xlabel="epoch", ylabel="loss")
    shares.yaxis.set_major_formatter(PercentFormatter(1))
    shares.set(ylim=(-0.03, 1.03), visible=len(shares.lines) > 0)
    shares.grid(False)
    axes.legend(handles=lines, ncols=2, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False)


def fingerprint_map(axes: Axes, trial: Trial) -> None:
    """The two directions along which the devices' mean embeddings differ most."""
    devices = groups(np.arange(len(trial.truth)), trial.truth)
    centres = np.array([trial.embedding[rows].mean(0) for rows in devices])
    directions = np.linalg.svd(centres - centres.mean(0))[2]
    points = (trial.embedding - centres.mean(0)) @ directions[[0, min(1, len(directions) - 1)]].T
    colours = colormaps["tab10" if len(devices) <= 10 else "tab20"]
    for number, rows in enumerate(devices):
        x, y = points[rows[:: 1 + len(points) // MOST_POINTS]].T
        if trial.genuine[rows[0]]:
            axes.scatter(x, y, s=8, color=colours(number % colours.N), alpha=0.7, linewidths=0)
        else:
            axes.scatter(x, y, s=10, color="black", marker="x", alpha=0.4, linewidths=0.6)
        if len(devices) <= 12:
            box = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 1}
            name = trial.table.names.devices[trial.truth[rows[0]]]
            axes.annotate(name, tuple(points[rows].mean(0)), ha="center", fontsize=8, bbox=box)
    axes.set(xlabel="first component (crosses: strangers)", ylabel="second component")


def waveform(axes: Axes, received: Complexes, fitted: Complexes) -> None:
    residual_db = 10 * np.log10(np.mean(np.abs(received - fitted) ** 2) / np.mean(np.abs(received) ** 2))
    shown = slice(len(received) // 8, len(received) // 8 + 256)
    time = np.arange(len(received))[shown]
    axes.plot(time, received.real[shown], color="0.7", linewidth=2.5, label="received")
    axes.plot(time, fitted.real[shown], linewidth=0.8, label="fitted")
    axes.plot(time, (received - fitted).real[shown], color="C3", linewidth=1, label=f"error, {residual_db:.0f} dB")
    axes.set(xlabel="sample of the aligned burst", ylabel="in-phase part")
    axes.legend(ncols=3, loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False)
