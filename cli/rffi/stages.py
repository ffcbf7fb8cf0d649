"""The stages of the pipeline one by one, for notebooks and for research."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import NamedTuple, Unpack

import numpy as np

from rffi.calls import Settings
from rffi.sources import Source, one_body
from rffi_inference.model import Model, context_of
from rffi_inference.pipeline import find_bursts
from rffi_matching.fingerprints import Dated, Fingerprints
from rffi_matching.gallery import Gallery
from rffi_radio.bursts import Aligned, Bursts
from rffi_radio.checks.errors import RadioError
from rffi_radio.dsp.arrays import Floats, Samples
from rffi_radio.front_end import FrontEnd, FrontEndSpec
from rffi_radio.samples import decode
from rffi_radio.settings import Protocol, RadioSettings
from rffi_store.bundle import starter

_USUAL = FrontEndSpec(protocol="lora", representation="volterra")


class VolterraFit(NamedTuple):
    coefficients: Samples  # [burst, term]: the constant, the first-order terms, then the pairs
    waveforms: Samples  # [burst, time]: what the series makes of the ideal signal


class Heard(NamedTuple):
    """The usable bursts of a capture, as one model measured them."""

    model: Model
    settings: RadioSettings
    bursts: Bursts  # where each lies, and the front end's fits
    fingerprints: Fingerprints


class Scores(NamedTuple):
    """Log-likelihood ratios of "this device" against "a stranger", as [burst, device]. A verdict uses their sum."""

    devices: list[str]
    hardware: Floats
    carrier_offset: Floats


def align(source: Source, **settings: Unpack[Settings]) -> Aligned:
    """Find each burst, and return its preamble at unit power, less its timing, carrier offset and receiver DC."""
    body = one_body(source, settings)
    front_end = FrontEnd(FrontEndSpec(protocol=body.settings.protocol))
    aligned = front_end.align(decode(body.data, body.settings.datatype), body.settings)
    if not len(aligned.cfo_hz):
        raise RadioError("body", f"holds no {body.settings.protocol} burst")
    return aligned


def fit_volterra(
    aligned: Aligned,
    *,
    wavelet: str = _USUAL.wavelet,
    scales: int = _USUAL.scales,
    memory: int = _USUAL.memory,
    ridge: float = _USUAL.ridge,
) -> VolterraFit:
    """The Volterra paper's fit to LoRa bursts: a second-order series on wavelet bases, by ridge regression."""
    options = {"wavelet": wavelet, "scales": scales, "memory": memory, "ridge": ridge}
    spec = FrontEndSpec.model_validate({"protocol": aligned.settings.protocol, "representation": "volterra", **options})
    paper = spec.code.papers["volterra"]
    assert paper.fitted
    return VolterraFit(paper.values(aligned, spec), paper.fitted(aligned, spec))


def fingerprint(source: Source, *, model: Model | None = None, **settings: Unpack[Settings]) -> Heard:
    """Run the front end and the networks. model: from `Identifier.model`; by default the starter."""
    body = one_body(source, settings)
    model = model or _starter(body.settings.protocol)
    bursts = find_bursts(model, body.data, body.settings)
    if not len(bursts := bursts.take(bursts.usable())):
        raise RadioError("body", f"holds no usable {body.settings.protocol} burst")
    return Heard(model, body.settings, bursts, model.fingerprint(bursts, body.settings))


class Scorer:
    """The service's PLDA scorer, fitted to these devices' bursts. It checks no enrolment and decides nothing.

    enrolled: for each device, what was heard of it on each day. All must share a model, a receiver and a setting.
    """

    def __init__(self, enrolled: Mapping[str, Heard | Sequence[Heard]]) -> None:
        days = {name: [heard] if isinstance(heard, Heard) else heard for name, heard in enrolled.items()}
        if not (days and all(days.values())):
            raise ValueError("enrolled: needs a device, and bursts for each")
        self.devices, first = list(days), next(iter(days.values()))[0]
        self._model, self._context = first.model, context_of(first.settings)
        templates = []
        for name, own in days.items():
            dated = [Dated(self._own(one), np.full(len(one.bursts), 86400.0 * day)) for day, one in enumerate(own)]
            templates.append(self._model.template(name, self._context, dated))
        self._gallery = Gallery(self._model.calibration, templates)

    def score(self, heard: Heard) -> Scores:
        matches = [self._gallery.match(self._context, self._own(heard), name) for name in self.devices]
        parts = [[match.evidence or {"hardware": np.nan, "carrier_offset": np.nan} for match in own] for own in matches]
        hardware = np.array([[one["hardware"] for one in own] for own in parts]).T
        return Scores(self.devices, hardware, np.array([[one["carrier_offset"] for one in own] for own in parts]).T)

    def _own(self, heard: Heard) -> Fingerprints:
        if (heard.model.checksum, context_of(heard.settings)) != (self._model.checksum, self._context):
            raise ValueError("these bursts came by another model, receiver or radio setting than the first device's")
        return heard.fingerprints


@cache
def _starter(protocol: Protocol) -> Model:
    return Model(starter(protocol), "cpu")
