"""`rffi.Client`: the service's calls, on paths, arrays and streams."""

from __future__ import annotations

import os
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

from rffi.calls import Calls, Enrolled, EnrolOptions, Settings
from rffi.connection import Connection, ServiceError, ServiceUnavailable

if TYPE_CHECKING:
    from rffi.sources import Body
    from rffi_inference.verdict import Verdict

__all__ = ["Client", "Enrolled", "ServiceError", "ServiceUnavailable", "Settings"]

Json = dict[str, Any]


class Client(Calls):
    """Keeps its connections open, and may be shared between threads.

    `url` and `key` default to RFFI_URL and RFFI_KEY, then to the local service and the key that it saved in `data_dir`.
    A refusal raises ServiceError, no answer raises ServiceUnavailable, and unusable samples raise ValueError.
    """

    def __init__(
        self,
        url: str | None = None,
        key: str | None = None,
        *,
        data_dir: str | os.PathLike[str] | None = None,
        timeout_s: float = 120,
        retries: int = 3,
    ) -> None:
        self._connection = Connection(url, key, data_dir, timeout_s, retries)

    def close(self) -> None:
        self._connection.close()

    def devices(self, search: str | None = None) -> Iterator[Json]:
        """Yield every device in order of id, or those whose id, labels or addresses hold `search`."""
        after = None
        while True:
            page = self._connection.call("GET", "/devices", {"limit": 1000, "after": after, "search": search})
            yield from page["devices"]
            if not (after := page["next"]):
                return

    def device(self, device_id: str) -> Json:
        return self._connection.call("GET", _device_path(device_id))

    def update_device(
        self,
        device_id: str,
        *,
        labels: Mapping[str, str] | None = None,
        revoked: bool | None = None,
        reference: bool | None = None,
        addresses: Sequence[str] | None = None,
    ) -> Json:
        """Change what is not None; `labels` and `addresses` replace all that the device had."""
        change = {"labels": None if labels is None else dict(labels), "revoked": revoked, "reference": reference}
        return self._connection.call("PATCH", _device_path(device_id), body=change | {"addresses": addresses})

    def delete_device(self, device_id: str) -> None:
        """Erase the device and its samples."""
        self._connection.call("DELETE", _device_path(device_id))

    def check_gallery(self) -> Json:
        """Return each protocol's estimated error rates and look-alike pairs."""
        return self._connection.call("GET", "/gallery/check")

    def receivers(self) -> list[Json]:
        """Return each receiver and setting that has enrolments, and whether it is calibrated."""
        return self._connection.call("GET", "/receivers")["receivers"]

    def models(self) -> list[Json]:
        return self._connection.call("GET", "/models")["models"]

    def undo_enrolment(self, device_id: str, enrolment_id: str) -> None:
        """Erase one of the `enrolments` that `device` lists."""
        self._connection.call(
            "DELETE", f"{_device_path(device_id)}/enrolments/{quote(enrolment_id, safe='').replace('.', '_')}"
        )

    def move_address(self, address: str, to: str | None) -> Json:
        """Give `address` to the device that owns the lasting address `to`, or with None to nobody."""
        return self._connection.call("POST", "/addresses/move", body={"address": address, "to": to})

    def incidents(self, **filters: object) -> list[Json]:
        """Return one page, newest first; the filters are those of `GET /incidents`."""
        return self._connection.call("GET", "/incidents", filters)["incidents"]

    def incident(self, incident_id: int) -> Json:
        return self._connection.call("GET", f"/incidents/{incident_id:d}")

    def update_incident(self, incident_id: int, **step: object) -> Json:
        """step: `state`, `resolution`, `note` and `force`."""
        return self._connection.call("PATCH", f"/incidents/{incident_id:d}", body=step)

    def strangers(self) -> list[Json]:
        return self._connection.call("GET", "/strangers")["strangers"]

    def enroll_stranger(self, stranger_id: int, device_id: str, *, force: bool = False) -> Json:
        body = {"device_id": device_id, "force": force}
        return self._connection.call("POST", f"/strangers/{stranger_id:d}/enroll", body=body)

    def learn(self, devices: Sequence[Mapping[str, object]], days: float) -> Json:
        """Open a learning period. Each device has `addresses`, and may have a `device_id` and `labels`."""
        return self._connection.call("POST", "/learning", body={"days": days, "devices": list(map(dict, devices))})

    def learning(self) -> Json:
        return self._connection.call("GET", "/learning")

    def finish_learning(self) -> Json:
        return self._connection.call("POST", "/learning/finish")

    def cancel_learning(self) -> None:
        self._connection.call("DELETE", "/learning")

    def survey(self) -> Json:
        return self._connection.call("GET", "/survey")

    def _check_ready(self) -> None:
        self._connection.call("GET", "/healthz")

    def _verdict(self, body: Body, claim: str | None, classify: bool) -> Verdict:
        return self._post("/identify" if claim is None else "/verify", body, device_id=claim, classify=classify or None)

    def _verdicts(
        self, body: Body, stated: Sequence[str | None], *, group: bool, decode: bool, classify: bool
    ) -> list[Verdict]:
        from rffi_radio.protocols.addresses import frame_counter

        listed = ",".join(address or "-" for address in stated).replace(":", "")
        counters = ",".join("-" if counter is None else str(counter) for counter in map(frame_counter, stated))
        options: dict[str, object] = {"claimed_addresses": listed, "frame_counters": counters}
        options |= {"group": group, "decode": decode, "classify": classify}
        return self._post("/scan", body, **{name: value for name, value in options.items() if value})["verdicts"]

    def _enrol(self, body: Body, key: str, options: EnrolOptions) -> Enrolled:
        return self._post("/enroll", body, key, **options._asdict() | {"replace": options.replace or None})

    def _post(self, path: str, body: Body, idempotency_key: str | None = None, /, **query: object) -> Any:
        headers = {"Idempotency-Key": idempotency_key} if idempotency_key else None
        query |= body.settings.model_dump(exclude_defaults=True)
        if body.timeline and len(body.timeline.stamps) > 1:  # only SigMF can say that a body has gaps
            return self._connection.call("POST", path, query, headers=headers, files=body.as_sigmf(body.timeline))
        query["captured_at"] = body.captured_at
        return self._connection.call("POST", path, query, body.data, headers)


def _device_path(device_id: str) -> str:
    if not device_id.strip("."):  # a URL would resolve these to another route
        raise ValueError(f"device_id: {device_id!r} names no device")
    return f"/devices/{quote(device_id, safe='')}"
