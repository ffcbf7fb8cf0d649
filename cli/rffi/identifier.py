"""`rffi.Identifier`: the service's pipeline in this process."""

import os
from collections.abc import Sequence
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, get_args

from rffi.calls import Calls, Enrolled, EnrolOptions
from rffi.sources import Body
from rffi_inference.burst_limit import check_body, check_packet_count
from rffi_inference.in_memory import Intent, Known, MemoryGallery
from rffi_inference.members import standing
from rffi_inference.model import Model, context_of
from rffi_inference.pipeline import answer
from rffi_inference.readers import Asking, GroupingReader, Reader, Step
from rffi_inference.runtime import Provider
from rffi_inference.verdict import Verdict
from rffi_radio.checks.errors import RadioError
from rffi_radio.checks.validation import check_device_id
from rffi_radio.protocols.addresses import parse_address
from rffi_radio.settings import Protocol

if TYPE_CHECKING:
    from rffi_service.admin.folder_gallery import FolderGallery

# The service's defaults.
STRANGER_ACCEPT_RATE, MOST_BURSTS, MOST_SCANNED = 0.01, 10_000, 100_000


class Identifier(Calls):
    """Enrols and identifies with no server and no torch, and answers as `Client` does. Threads may share it.

    data_dir: a service's folder, whose models and gallery it uses, and which it makes unless `create` is false.
    With none it uses the starter models, and a gallery that ends with it. Whatever it refuses raises ValueError.
    """

    def __init__(
        self,
        data_dir: str | os.PathLike[str] | None = None,
        *,
        provider: Provider | None = None,
        stranger_accept_rate: float | None = None,
        create: bool = True,
    ) -> None:
        if provider not in (None, *get_args(Provider)):
            raise ValueError(f"provider: must be one of {', '.join(get_args(Provider))}")
        if stranger_accept_rate is not None and not 0 < stranger_accept_rate < 1:
            raise ValueError("stranger_accept_rate: must lie between 0 and 1")
        self._lock, self._most, self._most_scanned = Lock(), MOST_BURSTS, MOST_SCANNED
        self._gallery: MemoryGallery | FolderGallery
        if data_dir is None:
            self._gallery = MemoryGallery(provider or "auto", stranger_accept_rate or STRANGER_ACCEPT_RATE)
            return
        # The database's libraries take half a second to load.
        from rffi_service.admin import folder_gallery
        from rffi_service.config import Config

        config = Config.load(data_dir=Path(data_dir), provider=provider, stranger_accept_rate=stranger_accept_rate)
        self._gallery = folder_gallery.FolderGallery(config, create=create)
        self._most, self._most_scanned = config.max_bursts, config.max_scan_bursts

    def close(self) -> None:
        self._gallery.close()

    def model(self, protocol: Protocol) -> Model:
        """The one that judges this protocol's bursts."""
        return self._known(protocol).model

    def _known(self, protocol: Protocol) -> Known:
        with self._lock:
            return self._gallery.known(protocol)

    def _verdict(self, body: Body, claim: str | None, classify: bool) -> Verdict:
        if claim is not None:
            check_device_id(claim)
        return self._answers(body, Reader, Asking(body.settings, self._most, claim, classify))[0]

    def _verdicts(
        self, body: Body, stated: Sequence[str | None], *, group: bool, decode: bool, classify: bool
    ) -> list[Verdict]:
        kind, most = (GroupingReader, self._most) if group else (Reader, self._most_scanned)
        return self._answers(body, kind, Asking(body.settings, most, None, classify, True, decode, stated))

    def _answers(self, body: Body, kind: type[Reader], asking: Asking) -> list[Verdict]:
        check_packet_count(len(body.data), body.settings, asking.most)
        reader = kind(asking._replace(timeline=body.timeline and body.timeline.checked()))
        model, gallery, _, owners = self._known(body.settings.protocol)
        question = reader.read(Step([body.data], last=True), model)
        return [one.verdict for one in answer(model, gallery, [question], owners=owners)]

    def _enrol(self, body: Body, key: str, options: EnrolOptions) -> Enrolled:
        device_id, force, replace, group, address = options
        check_device_id(device_id)
        if group is not None and group < 0:
            raise RadioError("group", "must be 0 or more")
        settings, timeline = body.settings, body.timeline and body.timeline.checked()
        check_body(body.data, settings, self._most)
        intent = Intent(device_id, key, force, replace, group, parse_address(address) if address else None, timeline)
        with self._lock:
            receipt = self._gallery.enrol(intent, body.data, settings)
            known = self._gallery.known(settings.protocol)
        return {
            "device_id": device_id,
            **standing(known.members.get(device_id), context_of(settings)),
            "enrolment_id": receipt.enrolment_id,
            "bursts_used": receipt.bursts_used,
            "bursts_skipped": dict(receipt.bursts_skipped),
            "model": known.model.name,
            "replayed": receipt.replayed,
            "replaced": receipt.replaced,
        }
