"""What the gallery remembers of one device, heard by one receiver under one setting."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import ceil, log10
from typing import NamedTuple

import numpy as np

from rffi_matching.fingerprints import Dated, Fingerprints, Floats, Ints, evenly

ENOUGH_BURSTS = 15  # a user who sends 20 packets may lose a few
# The SNR of the mean of a template's bursts. Under this, one enrolled device lets in over 5% of retuned strangers.
LEAST_TEMPLATE_SNR_DB = 24.0
DAY_S = 20 * 3600  # a day of enrolment runs this long from its first burst: midnight splits none, and none merge
SESSION_GAP_S = 300  # bursts closer together than this share the radio's state: cold or warm, here or there
SESSION_BURSTS = 10  # fewer would make a session's mean noisier than the differences between sessions
# These bound a template's memory.
SAMPLE_BURSTS, LATEST_DAYS, LATEST_SESSIONS = 200, 7, 4


class Context(NamedTuple):
    """Bursts can be compared only under one setting, and between receivers only once those are calibrated."""

    receiver: str
    setting: str


class Sample(NamedTuple):
    """An even sample of a template's bursts, in order of time, kept in half precision as changes from its mean."""

    values: Floats  # [burst, value]
    cfo_hz: Floats
    snr_db: Floats
    day: Ints
    # Each burst's errors are held as two multiples of the usual ones: for its preamble, and for the rest.
    usual_errors: Floats  # [value]
    noisiness: Floats  # [burst, part]
    preamble_size: int


@dataclass(frozen=True, slots=True, eq=False)
class Template:
    device_id: str
    context: Context
    bursts: int
    frames: int  # how many of the bursts were measured beyond their preambles
    days: int
    even_days: float  # as many days with equal numbers of bursts would average a day's changes away as well
    even_frame_days: float  # likewise of the bursts that were measured beyond their preambles; never more
    mean: Fingerprints  # one row
    daily: Fingerprints  # the mean of each of the latest days
    sessions: Floats  # [session, value]: the means of the latest ones, if there are several. A burst may match any
    cfo_range_hz: tuple[float, float]  # that nearly all bursts lay in, about the mean's offset
    kept: Sample
    retired: bool = False  # of a radio that the device no longer has: recognised, and refused
    pending: bool = field(init=False)  # stored, since building a gallery asks it of every template

    def __post_init__(self) -> None:
        object.__setattr__(self, "pending", self.pending_reason is not None)

    @property
    def pending_reason(self) -> str | None:
        """Why no burst can be accepted against this template yet."""
        if self.bursts < ENOUGH_BURSTS:
            return f"it has {self.bursts} of the {ENOUGH_BURSTS} bursts that a template needs"
        if self.mean.snr_db[0] < LEAST_TEMPLATE_SNR_DB:
            needed = ceil(10 ** ((LEAST_TEMPLATE_SNR_DB - self.snr_db) / 10))
            return (
                f"its {self.bursts} bursts at {self.snr_db:.0f} dB are too noisy to keep strangers out: "
                f"enrol stronger bursts, or {needed} such bursts in all"
            )
        return None

    @property
    def cfo_hz(self) -> float:
        return float(self.mean.cfo_hz[0])

    @property
    def snr_db(self) -> float:
        """Of a typical burst."""
        return float(self.mean.snr_db[0]) - 10 * log10(self.bursts)

    def sample(self) -> Dated:
        """Some of the enrolled bursts again. Their times say which day each is from, and no more."""
        kept, mean = self.kept, self.mean
        sizes = kept.preamble_size, len(kept.usual_errors) - kept.preamble_size
        errors = kept.usual_errors * np.repeat(kept.noisiness, sizes, axis=1)
        values = np.where(np.isfinite(errors), mean.values + kept.values, 0)
        prints = Fingerprints.of(values, errors, mean.cfo_hz + kept.cfo_hz, mean.carrier_hz, kept.snr_db)
        return Dated(prints, kept.day * 86400.0)


def build_template(
    device_id: str, context: Context, enrolments: Sequence[Dated], preamble_size: int, *, retired: bool = False
) -> Template:
    """The order of the enrolments does not matter. preamble_size: how many of the values every burst has."""
    times_s = np.concatenate([enrolment.times_s for enrolment in enrolments])
    order = np.argsort(times_s, kind="stable")
    bursts, times_s = Fingerprints.join(enrolment.fingerprints for enrolment in enrolments)[order], times_s[order]
    framed = np.flatnonzero(np.isfinite(bursts.errors[:, preamble_size:]).any(1))
    frames = len(framed)
    if frames < min(ENOUGH_BURSTS, len(bursts) / 2):  # a few frames would count for as much as many preambles
        bursts.values[:, preamble_size:], bursts.errors[:, preamble_size:], framed = 0, np.inf, framed[:0]
    mean, day = bursts.mean(), _day_numbers(times_s)
    days, even_days = int(day[-1]) + 1, _even_days(day)
    kept = _sample(bursts, day, mean, preamble_size)
    offsets = np.sort(kept.cfo_hz).tolist()
    trim = len(offsets) // 50
    return Template(
        device_id,
        context,
        bursts=len(bursts),
        frames=frames,
        days=days,
        even_days=even_days,
        even_frame_days=min(even_days, _even_days(day[framed])) if len(framed) else even_days,
        mean=mean,
        daily=bursts.means(day)[-LATEST_DAYS:] if days > 1 else mean,
        sessions=_sessions(bursts, times_s, mean),
        cfo_range_hz=(offsets[trim], offsets[-1 - trim]),
        kept=kept,
        retired=retired,
    )


def _day_numbers(times_s: Floats) -> Ints:
    day, first = np.zeros(len(times_s), int), 0
    while (first := int(np.searchsorted(times_s, times_s[first] + DAY_S))) < len(times_s):
        day[first] = 1
    return np.cumsum(day)


def _even_days(day: Ints) -> float:
    return len(day) ** 2 / float(np.sum(np.bincount(day) ** 2))


def _sessions(bursts: Fingerprints, times_s: Floats, mean: Fingerprints) -> Floats:
    session = np.cumsum(np.diff(times_s, prepend=times_s[0]) > SESSION_GAP_S, dtype=np.int64)
    if not session[-1]:
        return mean.values[:0]
    means = bursts.means(session)[np.bincount(session) >= SESSION_BURSTS][-LATEST_SESSIONS:]
    return np.where(np.isfinite(means.errors), means.values, mean.values)


def _sample(bursts: Fingerprints, day: Ints, mean: Fingerprints, preamble_size: int) -> Sample:
    chosen = evenly(len(bursts), SAMPLE_BURSTS)
    some = bursts[chosen]
    known = np.isfinite(some.errors)
    logs = np.log(np.where(known, some.errors, 1))
    usual = logs.sum(0) / np.maximum(known.sum(0), 1)
    parts = np.split(np.where(known, logs - usual, np.inf), [preamble_size], axis=1)
    noisiness = np.exp([part.sum(1) / max(1, part.shape[1]) for part in parts]).T
    return Sample(
        np.where(known, some.values - mean.values, 0).clip(-6e4, 6e4).astype(np.float16),
        (some.offsets_at(float(mean.carrier_hz[0])) - mean.cfo_hz).astype(np.float32),
        some.snr_db.astype(np.float16),
        day[chosen].astype(np.uint16),
        np.exp(usual),
        noisiness.astype(np.float32),
        preamble_size,
    )
