"""A gallery that lives in memory alone, under the starter models."""

import uuid
from collections.abc import Mapping
from typing import NamedTuple

from rffi_inference.admission import Admission, Receipt
from rffi_inference.enrolment import Enrolment, pick_bursts
from rffi_inference.members import Member, StoredEnrolment, gallery_of, members_of
from rffi_inference.model import Model, context_of
from rffi_inference.runtime import Provider
from rffi_matching.gallery import Gallery
from rffi_radio.checks.errors import RadioError
from rffi_radio.files.times import Timeline
from rffi_radio.samples import Buffer
from rffi_radio.settings import Protocol, RadioSettings
from rffi_store.bundle import starter


class Known(NamedTuple):
    """All that a verdict needs, for one protocol. It never changes."""

    model: Model
    gallery: Gallery
    members: Mapping[str, Member]
    owners: Mapping[str, str]  # the device of each address


class Intent(NamedTuple):
    """An enrolment's options."""

    device_id: str
    key: str  # the same for a request that is repeated
    force: bool
    replace: bool
    group: int | None
    address: str | None
    timeline: Timeline | None


class MemoryGallery:
    """Takes one call at a time."""

    def __init__(self, provider: Provider, stranger_accept_rate: float) -> None:
        self._provider, self._rate = provider, stranger_accept_rate
        self._known: dict[Protocol, Known] = {}
        self._stored: dict[str, dict[Protocol, list[StoredEnrolment]]] = {}  # by device
        self._receipts: dict[str, Receipt] = {}  # by key
        self._owners: Mapping[str, str] = {}

    def known(self, protocol: Protocol) -> Known:
        if protocol not in self._known:
            model = Model(starter(protocol), self._provider)
            self._known[protocol] = Known(model, gallery_of(model, {}, {}, self._rate), {}, {})
        return self._known[protocol]._replace(owners=self._owners)

    def enrol(self, intent: Intent, body: Buffer, settings: RadioSettings) -> Receipt:
        if receipt := self._receipts.get(intent.key):
            return receipt._replace(replayed=True)
        device_id, protocol = intent.device_id, settings.protocol
        model, gallery, members, owners = self.known(protocol)
        if intent.address and (owner := owners.get(intent.address, device_id)) != device_id:
            raise RadioError("address", f"{intent.address} belongs to {owner}")
        picked = pick_bursts(model, body, settings, force=intent.force, group=intent.group, timeline=intent.timeline)
        admission = Admission(model, device_id, picked, intent.force, intent.replace)
        stored = self._stored.get(device_id, {}).get(protocol, [])
        new, retired, receipt = admission.plan(stored, lambda: gallery, exists=device_id in self._stored)

        # Enrolments that are retired together are one radio's, so they share a number.
        stored = [one._replace(retired=len(stored)) if one.enrolment_id in retired else one for one in stored]
        if retired:  # a repeat of one of them is judged afresh
            self._receipts = {key: one for key, one in self._receipts.items() if one.enrolment_id not in retired}
        if receipt is None:
            stored.append(_as_stored(intent, new))
            receipt = Receipt(stored[-1].enrolment_id, len(new.bursts), new.skipped, False, bool(retired))
            self._receipts[intent.key] = receipt
        self._stored.setdefault(device_id, {})[protocol] = stored
        if intent.address:
            self._owners = {**owners, intent.address: device_id}
        members = {**members, **members_of(model, stored)}
        self._known[protocol] = Known(model, gallery_of(model, members, {}, self._rate, gallery), members, {})
        return receipt

    def close(self) -> None:
        """There is nothing to release."""


def _as_stored(intent: Intent, enrolment: Enrolment) -> StoredEnrolment:
    fingerprints, times_s = enrolment.dated()
    return StoredEnrolment(
        device_id=intent.device_id,
        revoked=False,
        reference=False,
        context=context_of(enrolment.settings),
        fingerprints=fingerprints,
        times_s=times_s,
        enrolment_id=uuid.uuid4().hex,
        forced=intent.force,
        retired=None,
    )
