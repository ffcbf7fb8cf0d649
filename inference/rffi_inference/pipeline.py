"""The one path from samples to verdicts."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import zip_longest
from time import perf_counter
from types import MappingProxyType
from typing import Any, NamedTuple, cast

import numpy as np

from rffi_inference.model import Model, context_of
from rffi_inference.reports import burst_report, channel_report, classification
from rffi_inference.verdict import Verdict
from rffi_inference.wide_frames import reconsider
from rffi_matching.decisions import Match, Reason, undecided
from rffi_matching.fingerprints import Fingerprints
from rffi_matching.fusion import match_together
from rffi_matching.gallery import Gallery
from rffi_matching.templates import Context
from rffi_radio.bursts import Burst, Bursts
from rffi_radio.files.times import Timeline, write_time
from rffi_radio.front_end import receiver_for
from rffi_radio.protocols.addresses import frame_counter
from rffi_radio.samples import Buffer, bytes_per_sample, decode
from rffi_radio.settings import RadioSettings
from rffi_radio.streams.scanning import scan_body


class Question(NamedTuple):
    """Bursts to be judged: together, as one transmitter's, or each alone."""

    bursts: Bursts
    settings: RadioSettings
    claim: str | None = None  # the device that they are said to be from
    size_bytes: int = 0  # of the body; with `packet_samples`, it says how many bursts there should be
    each_burst: bool = False
    # With `each_burst`: their sender addresses, if those were read. Each claims the device that owns it.
    addresses: Sequence[str | None] = ()
    groups: Sequence[int] = ()  # with `each_burst`: their transmitters' numbers, which are only reported
    classify: bool = False  # also ask the model's own head, whose answer is only reported
    timeline: Timeline | None = None  # dates the verdicts
    preamble: Callable[[int], bytes | None] = lambda burst: None  # one burst's, as it may be stored

    @property
    def verdict_count(self) -> int:
        return len(self.bursts) if self.each_burst else 1


class _Case(NamedTuple):
    """What one verdict is about."""

    rows: slice  # among the bursts of all the questions
    context: Context
    claim: str | None
    fault: Reason | None
    classify: bool


class Answer(NamedTuple):
    verdict: Verdict
    reference_offset: float | None  # for `OffsetTracker`
    cfo_drift_hz: float | None  # the accepted device's offset from its template


def is_short(size_bytes: int, settings: RadioSettings) -> bool:
    """Whether a body may be judged on the event loop: about a millisecond for one frame, and a few if full of them."""
    return size_bytes <= receiver_for(settings).short_samples * bytes_per_sample(settings.datatype)


def find_bursts(model: Model, body: Buffer, settings: RadioSettings) -> Bursts:
    """Raises RadioError if the body is not what the settings say."""
    if is_short(len(body), settings):
        return model.front_end.analyse(decode(body, settings.datatype), settings)
    return Bursts.join([piece.bursts for piece in scan_body(body, settings, model.front_end)])


def _answer(model: Model, match: Match, rows: list[Burst]) -> Answer:
    verdict: Verdict = {
        "decision": match.decision,
        "device_id": match.device_id,
        "confidence": match.confidence,
        "reason": match.reason,
        "candidates": match.candidates,
        "bursts": [burst_report(row) for row in rows],
        "model": model.name,
    }
    if match.evidence:
        verdict["evidence"] = match.evidence
    return Answer(verdict, match.reference_offset, match.cfo_drift_hz)


def _label(question: Question, answers: Sequence[Answer], cases: Sequence[_Case]) -> None:
    """Add what is only reported to one question's verdicts."""
    for one in answers:
        cast("dict[str, Any]", one.verdict).update(channel_report(question.settings))
        if question.timeline:
            start = one.verdict["bursts"][0]["start_sample"] if one.verdict["bursts"] else 0
            one.verdict["captured_at"] = write_time(question.timeline.of_burst(start))
    for one, case, address in zip(answers, cases, question.addresses, strict=False):
        counter = frame_counter(address)
        one.verdict.update({"claimed_address": address, "claimed_device": case.claim, "frame_counter": counter})
    for one, group in zip(answers, question.groups, strict=False):
        one.verdict["bursts"][0]["group"] = group


def _fingerprint(model: Model, questions: Sequence[Question]) -> tuple[Bursts, Fingerprints]:
    """Run the network once over every question's bursts."""
    bursts = Bursts.join([question.bursts for question in questions])
    carriers: list[float] = []
    for question in questions:
        carriers += [question.settings.carrier_hz or 0.0] * len(question.bursts)
    return bursts, model.fingerprint_at(bursts, np.array(carriers))


def _fault(rows: list[Burst], settings: RadioSettings, size_bytes: int) -> Reason | None:
    """A verdict covers the whole body, so one burst that cannot be judged leaves it open."""
    for row in rows:
        if fault := row.fault:
            return fault
    packet_bytes = (settings.packet_samples or 0) * bytes_per_sample(settings.datatype)
    return "no_burst" if not rows or 0 < len(rows) * packet_bytes < size_bytes else None


def _cases(questions: Sequence[Question], rows: list[Burst], owners: Mapping[str, str]) -> Iterator[_Case]:
    first = 0
    for question in questions:
        settings, stop = question.settings, first + len(question.bursts)
        context = context_of(settings)
        if question.each_burst:
            for at, address in zip_longest(range(first, stop), question.addresses):
                claim = owners.get(address) if address else question.claim
                yield _Case(slice(at, at + 1), context, claim, rows[at].fault, question.classify)
        else:
            fault = _fault(rows[first:stop], settings, question.size_bytes)
            yield _Case(slice(first, stop), context, question.claim, fault, question.classify)
        first = stop


def _match(gallery: Gallery, fingerprints: Fingerprints, cases: Sequence[_Case]) -> list[Match]:
    """Single bursts that share a context and a claim are scored in one call."""
    matches: dict[int, Match] = {}
    alone: dict[tuple[Context, str | None], dict[int, int]] = defaultdict(dict)
    for index, case in enumerate(cases):
        if case.fault:
            matches[index] = undecided(case.fault)
        elif case.rows.stop - case.rows.start == 1:
            alone[case.context, case.claim][index] = case.rows.start
        else:
            matches[index] = match_together(gallery, case.context, fingerprints[case.rows], case.claim)
    for (context, claim), members in alone.items():
        chosen = fingerprints if len(members) == len(fingerprints) else fingerprints[list(members.values())]
        matches.update(zip(members, gallery.match(context, chosen, claim), strict=True))
    return [matches[index] for index in range(len(cases))]


def answer(
    model: Model,
    gallery: Gallery,
    questions: Sequence[Question],
    timings: dict[str, float] | None = None,
    owners: Mapping[str, str] = MappingProxyType({}),
) -> list[Answer]:
    """Give each question's verdicts, in order: one that fuses its bursts, or one for each burst.

    timings: gets the seconds of `network` and `match`.
    owners: the device of each sender address. A burst whose address has no owner is identified as usual.
    """
    began = perf_counter()
    bursts, fingerprints = _fingerprint(model, questions)
    embedded, rows = perf_counter(), bursts.records()
    cases = list(_cases(questions, rows, owners))
    matches = _match(gallery, fingerprints, cases)
    for at, (case, match) in enumerate(zip(cases, matches, strict=True)):
        if match.reason and not case.fault and (suspects := bursts.maybe_wide[case.rows] > 0).any():
            matches[at] = reconsider(model, gallery, case.context, case.claim, fingerprints[case.rows][suspects], match)
    answers = [_answer(model, match, rows[case.rows]) for case, match in zip(cases, matches, strict=True)]
    first = 0
    for question in questions:
        own = slice(first, first := first + question.verdict_count)
        _label(question, answers[own], cases[own])
    if any(question.classify for question in questions):
        probabilities, usable = model.class_probabilities(bursts, fingerprints), bursts.usable()
        for case, one in zip(cases, answers, strict=True):
            if case.classify:
                one.verdict["classification"] = classification(model, probabilities[case.rows][usable[case.rows]])
    if timings is not None:
        timings["network"], timings["match"] = embedded - began, perf_counter() - embedded
    return answers


def scan(model: Model, gallery: Gallery, bursts: Bursts, settings: RadioSettings) -> list[Answer]:
    """Shorthand for one question with `each_burst`."""
    return answer(model, gallery, [Question(bursts, settings, each_burst=True)])
