"""From a body, whole or in steps, to the questions that the pipeline answers."""

from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple

from rffi_inference.burst_limit import check_body, check_burst_count
from rffi_inference.enrolment import group_capture
from rffi_inference.model import Model
from rffi_inference.pipeline import Question, find_bursts, is_short
from rffi_radio.bursts import Bursts
from rffi_radio.files.times import Timeline
from rffi_radio.samples import Buffer, bytes_per_sample, decode
from rffi_radio.settings import RadioSettings
from rffi_radio.streams.claims import Claim
from rffi_radio.streams.scanning import Scanner

MOST_PREAMBLE_BYTES = 16 << 20  # that one question keeps of a stream; its later bursts have none


class Step(NamedTuple):
    """The next part of a body."""

    chunks: Sequence[Buffer]
    last: bool


class Asking(NamedTuple):
    """What a call wants to know of its body."""

    settings: RadioSettings
    most: int  # bursts
    claim: str | None = None  # the device that they are said to be from
    classify: bool = False
    each_burst: bool = False
    decode: bool = False  # read each frame's sender address
    stated: Sequence[Claim] = ()  # in place of that: each packet's address, as the client read it
    timeline: Timeline | None = None


def _preamble(body: Buffer, settings: RadioSettings, bursts: Bursts, at: int) -> bytes:
    width = bytes_per_sample(settings.datatype)
    return bytes(body[int(bursts.first_sample[at]) * width : int(bursts.stop_sample[at]) * width])


def read_short(asking: Asking, body: Buffer, model: Model) -> Question:
    """Ask for one verdict on a whole body that `is_short`."""
    bursts = model.front_end.analyse(decode(body, asking.settings.datatype), asking.settings)
    check_burst_count(len(bursts), asking.most)
    preamble = partial(_preamble, body, asking.settings, bursts)
    return Question(
        bursts, asking.settings, asking.claim, len(body), False, (), (), asking.classify, asking.timeline, preamble
    )


class Reader:
    """Gathers the bursts of one body."""

    needs_whole_body = False

    def __init__(self, asking: Asking) -> None:
        self.asking = asking
        self._scanner: Scanner | None = None
        self._size_bytes = self._count = 0
        self._parts: list[Bursts] = []
        self._decoded: list[Claim] = []
        self._groups: Sequence[int] = ()
        self._preambles: dict[int, bytes] = {}  # by the burst's number in the next question
        self._waiting = self._preamble_bytes = 0

    def read(self, step: Step, model: Model) -> Question:
        """Take a step, and ask about every burst that has not been asked about."""
        self.feed(step, model)
        asking, parts, addresses = self.asking, self._parts, self._decoded
        self._parts, self._decoded = [], []
        bursts = Bursts.join(parts) if parts else model.front_end.nothing()
        if asking.stated and (length := asking.settings.packet_samples):
            addresses = [asking.stated[int(first) // length] for first in bursts.first_sample.tolist()]
        preambles, self._preambles, self._waiting, self._preamble_bytes = self._preambles, {}, 0, 0
        asked = bursts, asking.settings, asking.claim, self._size_bytes, asking.each_burst, addresses, self._groups
        return Question(*asked, asking.classify, asking.timeline, preambles.get)

    def feed(self, step: Step, model: Model) -> None:
        """Take a step, and keep its bursts for a later question."""
        settings, claims = self.asking.settings, self.asking.decode
        self._size_bytes += sum(map(len, step.chunks))
        if self._scanner is None:
            if step.last and len(step.chunks) == 1 and not claims and is_short(self._size_bytes, settings):
                return self._keep_from(step.chunks[0], find_bursts(model, step.chunks[0], settings))
            self._scanner = Scanner(settings, model.front_end, claims=claims)
        for piece in chain(*map(self._scanner.feed, step.chunks), self._scanner.finish() if step.last else ()):
            self._keep(piece.bursts, (excerpt.data for excerpt in piece.excerpts()))
            self._decoded += piece.claims

    def _keep_from(self, body: Buffer, bursts: Bursts) -> None:
        self._keep(bursts, (_preamble(body, self.asking.settings, bursts, at) for at in range(len(bursts))))

    def _keep(self, bursts: Bursts, preambles: Iterable[bytes]) -> None:
        self._count += len(bursts)
        check_burst_count(self._count, self.asking.most)
        self._parts.append(bursts)
        for number, preamble in enumerate(preambles, self._waiting):
            if self._preamble_bytes > MOST_PREAMBLE_BYTES:
                break
            self._preambles[number] = preamble
            self._preamble_bytes += len(preamble)
        self._waiting += len(bursts)


class GroupingReader(Reader):
    """Also sorts the bursts by transmitter, which needs all of them at once."""

    needs_whole_body = True

    def feed(self, step: Step, model: Model) -> None:
        (body,), settings = step.chunks, self.asking.settings
        check_body(body, settings, self.asking.most)
        super().feed(step, model)
        self._groups = group_capture(model, Bursts.join(self._parts), settings).tolist()
