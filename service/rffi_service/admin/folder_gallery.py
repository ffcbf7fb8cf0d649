"""A data folder's gallery, for use in process, with or without a service running on it."""

from contextlib import ExitStack
from time import monotonic

from rffi_inference.admission import Receipt
from rffi_inference.in_memory import Intent, Known
from rffi_inference.model import Model
from rffi_radio.samples import Buffer
from rffi_radio.settings import Protocol, RadioSettings
from rffi_service.admin.data_folder import opened
from rffi_service.config import Config
from rffi_service.database.change_signal import ChangeSignal
from rffi_service.database.events import Actor, read_mark
from rffi_service.database.models import read_active
from rffi_service.database.receipts import Attempt, earlier_receipt, request_digest
from rffi_service.reporting.errors import Unavailable
from rffi_service.state.enrolling import Proposal, Request
from rffi_service.state.recogniser import Recogniser
from rffi_service.state.snapshots import MAX_AGE_S

LIBRARY = Actor("library")


class FolderGallery:
    """Takes one call at a time. Like a worker, it sees this machine's changes at once, and others' within a second."""

    def __init__(self, config: Config, *, create: bool) -> None:
        self._config, self._stack = config, ExitStack()
        self._database, self._store = self._stack.enter_context(opened(config, create=create))
        self._signal = ChangeSignal(config.data_dir)
        self._recognisers: dict[Protocol, Recogniser] = {}
        self._confirmed: dict[Protocol, tuple[bytes, float]] = {}  # the signal, and the time

    def known(self, protocol: Protocol) -> Known:
        if self._signal.failure():  # a revocation may have been lost
            raise Unavailable("storage", "no verdict is given while the database cannot be written; is its disk full?")
        recogniser = self._current(protocol)
        return Known(recogniser.model, recogniser.gallery, recogniser.members, recogniser.owners)

    def enrol(self, intent: Intent, body: Buffer, settings: RadioSettings) -> Receipt:
        device_id, key, force, replace, group, address, timeline = intent
        attempt = Attempt(key, request_digest(device_id, group, settings, body, address, replace), replace)
        with self._database.read() as connection:
            if receipt := earlier_receipt(connection, attempt):
                return receipt
        request = Request(LIBRARY, True, device_id, force, replace, group, address, attempt, timeline)
        proposal = Proposal.of(self._current(settings.protocol), request, body, settings)
        with self._database.read() as connection:
            proposal.find_copies(connection)
        failure = self._signal.failure()
        with self._database.write() as connection:
            receipt = proposal.commit(connection)
        if failure and receipt.bursts_used:
            self._signal.clear_failure(failure)
        self._signal.notify()
        return receipt

    def close(self) -> None:
        self._stack.close()

    def _current(self, protocol: Protocol) -> Recogniser:
        signal, now = self._signal.read(), monotonic()
        seen, when = self._confirmed.get(protocol, (b"", now))
        if signal != seen or now - when > MAX_AGE_S:
            self._recognisers[protocol], self._confirmed[protocol] = self._refreshed(protocol), (signal, now)
        return self._recognisers[protocol]

    def _refreshed(self, protocol: Protocol) -> Recogniser:
        old, config = self._recognisers.get(protocol), self._config
        with self._database.read() as connection:
            active = read_active(connection)[protocol]
            if old and (old.model.name, old.model.checksum) == (active.name, active.checksum):
                return old.advanced(connection, read_mark(connection))
        model = Model(active.open(self._store), config.provider)
        return Recogniser.load(self._database, model, config.stranger_accept_rate)
