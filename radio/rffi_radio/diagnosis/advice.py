"""Why a capture's bursts are missing or unusable. Every guess is tried, and they are ranked by how well they fit."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np

from rffi_radio.checks.errors import RadioError
from rffi_radio.diagnosis import symptoms
from rffi_radio.diagnosis.guesses import Guess, changed, other_bytes, other_protocols, other_settings, views
from rffi_radio.diagnosis.spectrogram import COLUMNS, spectrogram
from rffi_radio.dsp.arrays import Floats
from rffi_radio.files import Capture
from rffi_radio.front_end import FrontEnd, FrontEndSpec
from rffi_radio.protocols.registry import PROTOCOLS
from rffi_radio.samples import decode
from rffi_radio.settings import RadioSettings
from rffi_radio.streams.plans import preamble_samples

WINDOW_SAMPLES, WINDOW_PACKETS = 1 << 21, 32
LEAST_SNR_DB = 2.0  # a signal that only half matches shows at 0 dB or less, however strong it is
CLEAR_SNR_DB = 12.0  # no wrong setting gives whole bursts so clear
BETTER = 1.25  # times the fit of the settings as given, or of a guess that changes less
CLOSE = 0.97  # of the best fit: guesses that come this near are named too


class Score(NamedTuple):
    """What the front end makes of a guess."""

    fit: float = 0.0  # the usable bursts' SNRs in dB, summed: the log-likelihood that the preambles explain, per sample
    usable: int = 0
    snr_db: float = -np.inf  # the median
    found: int = 0


def explain(capture: Capture, settings: RadioSettings, bursts: Sequence[Mapping[str, Any]]) -> list[str]:
    """Return what is wrong, given each burst's `snr_db`, `fault` and `damage`. Empty if nothing seems to be."""
    clear = sum(not burst["fault"] and burst["snr_db"] >= CLEAR_SNR_DB for burst in bursts)
    causes = diagnose(capture, settings) if 2 * clear <= len(bursts) else []
    faults = Counter(burst["damage"] or burst["fault"] for burst in bursts if burst["fault"]).most_common()
    return causes + [f"{count} of {len(bursts)} bursts {symptoms.CURES[fault]}." for fault, count in faults]


def diagnose(capture: Capture, settings: RadioSettings) -> list[str]:
    """Return the likely causes, likeliest first, judged on the loudest part of the capture."""
    power = spectrogram(capture)
    loudness, packet = power.sum(1), settings.packet_samples or 1
    count = (
        min(max(WINDOW_SAMPLES // packet, 1), WINDOW_PACKETS if settings.packet_samples else WINDOW_SAMPLES) * packet
    )
    rise = int(np.argmax(loudness >= loudness.max() / 2)) * capture.sample_count // COLUMNS
    first = max(0, min(rise - count // 4, capture.sample_count - count)) // packet * packet
    data = capture.read(first, count)
    try:
        given = Guess("", decode(data, settings.datatype), settings)
    except RadioError as error:
        return _best(_scored(other_bytes(data, settings)), 0.0) or [f"No datatype fits: {error.cause}."]
    if (given.samples == given.samples[0]).all():
        return ["Every sample is the same, so the recorder got nothing from the radio."]

    so_far, alternatives = _score(given), other_settings(given)
    seen, protocols = list(views(given, power)), list(other_protocols(given))
    scored = _scored(chain(changed(given, alternatives), seen, protocols, other_bytes(data, settings)))
    if not _any_clear(scored):  # two things may be wrong
        further = chain(
            *(changed(view, alternatives) for view in seen), *(changed(one, other_settings(one)) for one in protocols)
        )
        scored += [(advice, score._replace(fit=score.fit / BETTER)) for advice, score in _scored(further)]
    if not (_any_clear(scored) or so_far.snr_db >= CLEAR_SNR_DB):
        for descriptor in sorted(PROTOCOLS.values(), key=lambda one: one is not settings.descriptor):
            if advice := descriptor.implementation.unsupported(given.samples, settings.sample_rate):
                return [advice]
    return _best(scored, so_far.fit) or list(filter(None, _symptoms(given, so_far, capture, first, power)))


def _score(guess: Guess) -> Score:
    try:
        bursts = FrontEnd(FrontEndSpec(protocol=guess.settings.protocol)).analyse(guess.samples, guess.settings)
    except RadioError:
        return Score()
    snrs_db = bursts.snr_db[bursts.usable() & (bursts.snr_db >= LEAST_SNR_DB)]
    return Score(
        float(snrs_db.sum()), len(snrs_db), float(np.median(snrs_db)) if len(snrs_db) else -np.inf, len(bursts)
    )


def _scored(guesses: Iterable[Guess]) -> list[tuple[str, Score]]:
    return [(guess.advice, score) for guess in guesses if (score := _score(guess)).usable]


def _any_clear(scored: Sequence[tuple[str, Score]]) -> bool:
    return any(score.snr_db >= CLEAR_SNR_DB for _, score in scored)


def _best(scored: Sequence[tuple[str, Score]], fit_as_given: float) -> list[str]:
    """Of guesses that fit exactly alike, and so read the samples alike, only the first is named."""
    distinct = {round(score.fit, 2): (advice, score) for advice, score in reversed(scored)}
    least = max(BETTER * fit_as_given, CLOSE * max(distinct, default=0.0))
    return [
        f"{advice} That finds {score.usable} burst(s), at about {score.snr_db:.0f} dB."
        for fit, (advice, score) in sorted(distinct.items(), reverse=True)[:3]
        if fit >= least
    ]


def _symptoms(given: Guess, score: Score, capture: Capture, first: int, power: Floats) -> Iterator[str | None]:
    settings, needed = given.settings, preamble_samples(given.settings)
    yield symptoms.spoiled_samples(given.samples, first)
    yield symptoms.carrier(power, settings)
    if score.found:  # each says what is wrong with it
        return
    if capture.sample_count < needed:
        yield f"The capture is too short: it has {capture.sample_count} samples, and a preamble takes {needed}."
    elif symptoms.is_noise(power):
        yield "The level never changes, so this is probably noise: check the frequency, the antenna and the gain."
    else:
        yield "There are signals, but none with a whole preamble of this protocol, and no other setting fits them."
