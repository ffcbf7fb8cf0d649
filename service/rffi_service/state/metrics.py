"""Prometheus metrics. The only label that a client chooses is a receiver's name, and those are bounded."""

import os
from collections.abc import Iterable, Mapping
from functools import cache, lru_cache
from itertools import product
from typing import get_args

from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from rffi_inference.verdict import ClaimOutcome
from rffi_service.database.incident_records import LIVE, Kind
from rffi_service.state.snapshots import Snapshots

SHARED_FOLDER_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
SECONDS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 60)
# A worker names this many receivers, and beyond them as many again that have enrolments. No name can hold brackets.
NAMED_RECEIVERS, OTHER_RECEIVERS = 32, "(other)"


class Metrics:
    """The attributes that take labels are cached look-ups of one series."""

    def __init__(self, snapshots: Snapshots) -> None:
        own = CollectorRegistry()
        request = Histogram(
            "rffi_request_seconds", "Time to answer a request", ["endpoint", "status"], registry=own, buckets=SECONDS
        )
        stage = Histogram(
            "rffi_stage_seconds", "Time in one stage, per batch", ["protocol", "stage"], registry=own, buckets=SECONDS
        )
        sizes = [2**power for power in range(8)]
        batch = Histogram("rffi_batch_size", "Requests answered together", ["protocol"], registry=own, buckets=sizes)
        verdicts = Counter("rffi_verdicts", "Verdicts given", ["protocol", "decision", "reason"], registry=own)
        claims = Counter("rffi_address_claims", "Bursts scanned for an address", ["protocol", "outcome"], registry=own)
        self._by_receiver = Counter("rffi_receiver_verdicts", "Verdicts given", ["receiver", "decision"], registry=own)
        self._snapshots, self._named = snapshots, set[str]()
        self.receiver_verdicts = lru_cache(1024)(self._receiver_series)
        self.unwatched = Counter("rffi_bursts_unwatched", "Bursts left out of the tests for incidents", registry=own)
        self.watched = _WatchCollector()
        self.request_seconds = cache(request.labels)
        self.stage_seconds = cache(stage.labels)
        self.batch_size = cache(batch.labels)
        self.verdicts = cache(verdicts.labels)
        self.claims = cache(claims.labels)
        self.dropped = Counter("rffi_verdicts_dropped", "Verdicts left out of the event log", registry=own)
        # A series that appears with its first count shows no increase, and that first count would raise no alert.
        for protocol in snapshots.snapshot.recognisers:
            for reason in ("unknown_transmitter", "claim_mismatch", "revoked"):
                self.verdicts(protocol, "reject", reason)
            for outcome in get_args(ClaimOutcome):
                self.claims(protocol, outcome)

        if SHARED_FOLDER_VARIABLE in os.environ:
            self._registry = CollectorRegistry()
            MultiProcessCollector(self._registry)
        else:
            self._registry = own
            ProcessCollector(registry=own)
        self._registry.register(_SnapshotCollector(snapshots))
        self._registry.register(self.watched)

    def _receiver_series(self, receiver: str, decision: str) -> Counter:
        galleries = (recogniser.gallery for recogniser in self._snapshots.snapshot.recognisers.values())
        enrolled = any(context.receiver == receiver for gallery in galleries for context in gallery.scorers)
        if len(self._named) < NAMED_RECEIVERS * (1 + enrolled):
            self._named.add(receiver)
        return self._by_receiver.labels(receiver if receiver in self._named else OTHER_RECEIVERS, decision)

    def render(self) -> bytes:
        return generate_latest(self._registry)


class _WatchCollector(Collector):
    """Gauges of the database, as this worker's watch last read them."""

    def __init__(self) -> None:
        self.update({}, 0)

    def update(self, incidents: Mapping[tuple[str, str], int], waiting_webhooks: int) -> None:
        self._incidents, self._waiting = incidents, waiting_webhooks

    def collect(self) -> Iterable[Metric]:
        incidents = GaugeMetricFamily("rffi_incidents", "Incidents that are not resolved", labels=["kind", "state"])
        for labels in product(get_args(Kind), LIVE):
            incidents.add_metric(labels, self._incidents.get(labels, 0))
        return incidents, GaugeMetricFamily("rffi_webhooks_waiting", "Messages not yet delivered", self._waiting)


class _SnapshotCollector(Collector):
    """Gauges of the state that all workers share, read from the one that answers the scrape."""

    def __init__(self, snapshots: Snapshots) -> None:
        self._snapshots = snapshots

    def collect(self) -> Iterable[Metric]:
        snapshot = self._snapshots.snapshot
        info = GaugeMetricFamily("rffi_model_info", "The model in use", labels=["protocol", "model", "provider"])
        behind = GaugeMetricFamily("rffi_model_behind", "1 while the active model is not in use", labels=["protocol"])
        devices = GaugeMetricFamily("rffi_devices", "Devices enrolled", labels=["protocol"])
        for protocol, recogniser in snapshot.recognisers.items():
            info.add_metric([protocol, recogniser.model.name, recogniser.model.provider], 1)
            behind.add_metric([protocol], recogniser.model.checksum != snapshot.active[protocol].checksum)
            devices.add_metric([protocol], len(recogniser.members))
        age = GaugeMetricFamily("rffi_gallery_age_seconds", "Since the gallery was confirmed", self._snapshots.age_s)
        failing = self._snapshots.change_signal.failure() is not None
        unwritable = GaugeMetricFamily("rffi_database_unwritable", "1 while that stops all verdicts", failing)
        return info, behind, devices, age, unwritable
