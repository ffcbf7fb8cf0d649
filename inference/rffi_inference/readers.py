"""From a body, whole or in steps, to the questions that the pipeline answers."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from rffi_inference.burst_limit import check_body, check_burst_count
from rffi_inference.enrolment import group_capture
from rffi_inference.model import Model
from rffi_inference.pipeline import Question, find_bursts, is_short
from rffi_radio.bursts import Bursts
from rffi_radio.protocols.window import Window
from rffi_radio.samples import Buffer
from rffi_radio.settings import RadioSettings
from rffi_radio.streams.claims import Claim, read_claims
from rffi_radio.streams.scanning import Scanner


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


def read_short(asking: Asking, body: Buffer, model: Model) -> Question:
    """Ask for one verdict on a whole body."""
    bursts = find_bursts(model, body, asking.settings)
    check_burst_count(len(bursts), asking.most)
    return Question(bursts, asking.settings, asking.claim, len(body), classify=asking.classify)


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

    def read(self, step: Step, model: Model) -> Question:
        """Take a step, and ask about every burst that has not been asked about."""
        self.feed(step, model)
        asking, parts, addresses = self.asking, self._parts, self._decoded
        self._parts, self._decoded = [], []
        bursts = Bursts.join(parts) if parts else model.front_end.nothing()
        if asking.stated and (length := asking.settings.packet_samples):
            addresses = [asking.stated[int(first) // length] for first in bursts.first_sample.tolist()]
        size, groups = self._size_bytes, self._groups
        return Question(
            bursts, asking.settings, asking.claim, size, asking.each_burst, addresses, groups, asking.classify
        )

    def feed(self, step: Step, model: Model) -> None:
        """Take a step, and keep its bursts for a later question."""
        settings, decode = self.asking.settings, self.asking.decode
        self._size_bytes += sum(map(len, step.chunks))
        if self._scanner is None:
            if step.last and len(step.chunks) == 1 and not decode and is_short(self._size_bytes, settings):
                return self._keep(find_bursts(model, step.chunks[0], settings))
            self._scanner = Scanner(settings, model.front_end, claims=decode)
        for piece in chain(*map(self._scanner.feed, step.chunks), self._scanner.finish() if step.last else ()):
            self._keep(piece.bursts)
            self._decoded += piece.claims

    def _keep(self, bursts: Bursts) -> None:
        self._count += len(bursts)
        check_burst_count(self._count, self.asking.most)
        self._parts.append(bursts)


class GroupingReader(Reader):
    """Also sorts the bursts by transmitter, which needs all of them at once."""

    needs_whole_body = True

    def feed(self, step: Step, model: Model) -> None:
        (body,), settings = step.chunks, self.asking.settings
        check_body(body, settings, self.asking.most)
        bursts, groups = group_capture(model, body, settings)
        self._parts, self._groups = [bursts], groups.tolist()
        if self.asking.decode:
            self._decoded = list(read_claims(Window(settings, body, 0), bursts))
