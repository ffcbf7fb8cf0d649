"""The one path by which bursts join a gallery. It decides what to store; a database or the memory then stores it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from rffi_inference.enrolment import Enrolment, EnrolmentConflict, check_identity, copy_finder
from rffi_inference.members import StoredEnrolment
from rffi_inference.model import Model, context_of
from rffi_inference.setting_pairs import load_pairs
from rffi_matching.enrolment.replacement import Earlier, enrolments_to_retire
from rffi_matching.fingerprints import Fingerprints
from rffi_matching.gallery import Gallery
from rffi_radio.checks.errors import RadioError


class NotEnrolled(RadioError):
    """The call needs a device that the gallery does not have."""


class Receipt(NamedTuple):
    enrolment_id: str
    bursts_used: int
    bursts_skipped: dict[str, int]
    replayed: bool
    replaced: bool


class Plan(NamedTuple):
    new: Enrolment  # the bursts to store
    retired: set[str]  # the enrolments that stop counting
    repeat: Receipt | None  # the answer, if there is no burst to store


@dataclass
class Admission:
    """Bursts that are picked for a device, and not yet checked or stored. `stored` is that device's enrolments."""

    model: Model
    device_id: str
    enrolment: Enrolment
    force: bool = False
    replace: bool = False
    # For each of the device's enrolments that has been looked through: which of these bursts it holds.
    _held: dict[str, list[int]] = field(default_factory=dict)

    def holders(self, stored: Sequence[StoredEnrolment]) -> list[StoredEnrolment]:
        """Those that hold any of these bursts. Each is searched once, however often this is called."""
        if fresh := [one for one in stored if one.enrolment_id not in self._held]:
            self._held.update({one.enrolment_id: [] for one in fresh})
            owners = [one.enrolment_id for one in fresh for _ in range(len(one.fingerprints))]
            finder = copy_finder(self.model, context_of(self.enrolment.settings).setting)
            found = finder.pairs(self.enrolment.fingerprints, Fingerprints.join(one.fingerprints for one in fresh))
            for row, original in zip(*found, strict=True):
                self._held[owners[original]].append(row)
        return [one for one in stored if self._held[one.enrolment_id]]

    def repeats_forced(self, stored: Sequence[StoredEnrolment]) -> bool:
        """Whether this is only a forced enrolment being sent again."""
        holders = self.holders(stored)
        return not self._new(holders).bursts and all(one.forced for one in holders)

    def plan(
        self, stored: Sequence[StoredEnrolment], gallery: Callable[[], Gallery], *, exists: bool, admin: bool = True
    ) -> Plan:
        """Raise EnrolmentConflict unless the bursts may join the gallery as it is now.

        exists: the device is enrolled, under any protocol. admin: the caller's `force` overrides every check.
        """
        holders, current = self.holders(stored), [one for one in stored if one.retired is None]
        new, retired = self._new(holders), self._to_retire(exists, current, holders) if self.replace else set()
        if not new.bursts:
            repeat = Receipt(holders[-1].enrolment_id, 0, new.skipped, replayed=False, replaced=bool(retired))
            return Plan(new, retired, repeat)
        if not (self.force and admin):
            same_radio = exists and not (self.replace and current)
            forced = [one.fingerprints for one in current if one.forced and one.context == context_of(new.settings)]
            check_identity(
                self.model, gallery(), self.device_id, new, same_radio=same_radio, force=self.force, forced=forced
            )
        return Plan(new, retired, None)

    def _new(self, holders: list[StoredEnrolment]) -> Enrolment:
        return self.enrolment.less_copies(np.array([row for one in holders for row in self._held[one.enrolment_id]]))

    def _to_retire(self, exists: bool, current: list[StoredEnrolment], holders: list[StoredEnrolment]) -> set[str]:
        device_id, context = self.device_id, context_of(self.enrolment.settings)
        if not exists:  # a mistyped id would leave the old radio accepted
            raise NotEnrolled("device_id", f"{device_id} is not enrolled, so it has no radio to replace")
        if any(one.retired is not None for one in holders):
            cause = f"these are bursts of a radio that {device_id} had before: to take it back, delete the device"
            raise EnrolmentConflict("matches_another_device", cause, device_id=device_id, refused="replaced")
        earlier = [
            Earlier(one.enrolment_id, one.context, one.fingerprints, one.forced, bool(self._held[one.enrolment_id]))
            for one in current
        ]
        calibration, pairs = self.model.calibration, load_pairs(self.model.front_end.spec)
        return enrolments_to_retire(calibration, pairs, context, self.enrolment.fingerprints, earlier, self.force)
