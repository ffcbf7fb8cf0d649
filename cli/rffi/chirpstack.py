"""Follow a ChirpStack v4 server's MQTT events, and keep each device's DevAddr in step with them."""

import re
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote, urlsplit

from cachetools import TTLCache
from chirpstack_api import integration
from google.protobuf import json_format
from google.protobuf.message import DecodeError
from paho.mqtt import client as mqtt
from paho.mqtt.enums import CallbackAPIVersion

from rffi.client import Client, ServiceError, ServiceUnavailable
from rffi.output import note

EVENTS = {"join": integration.JoinEvent, "up": integration.UplinkEvent}
PORTS = {"mqtt": 1883, "mqtts": 8883}
MOST_DEVICES, MOST_MESSAGE_BYTES = 1_000_000, 1 << 20
RECHECK_S = 3600  # a device that was enrolled after its last event gets its DevAddr within this long
PAUSE_S, LONGEST_PAUSE_S = 1, 10


def read_event(kind: str, payload: bytes) -> tuple[str, str]:
    """Return the DevEUI and the DevAddr, from JSON or Protobuf. No error quotes the event, which holds a payload."""
    event = EVENTS[kind]()
    try:
        if len(payload) > MOST_MESSAGE_BYTES:
            raise ValueError
        try:
            json_format.Parse(payload, event, ignore_unknown_fields=True)
        except (json_format.ParseError, UnicodeDecodeError):
            event.ParseFromString(payload)
    except (DecodeError, ValueError):
        raise ValueError(f"it is not a ChirpStack v4 {kind} event") from None
    dev_eui, dev_addr = event.device_info.dev_eui.lower(), event.dev_addr.lower()
    if not re.fullmatch(r"[0-9a-f]{16} [0-9a-f]{8}", f"{dev_eui} {dev_addr}"):
        raise ValueError("it lacks a DevEUI or a DevAddr")
    return dev_eui, dev_addr


class Sessions:
    """Which DevAddr each DevEUI last used. Uplinks count as well as joins, so a missed join is made good."""

    def __init__(self) -> None:
        self._addresses: dict[str, str] = {}
        self._users: dict[str, set[str]] = defaultdict(set)

    def owner_after(self, kind: str, dev_eui: str, dev_addr: str) -> str | None:
        """None if several devices share the address, as LoRaWAN allows: it can then be held against none of them."""
        if len(self._addresses) > MOST_DEVICES:
            self._addresses.clear()
            self._users.clear()
        if old := self._addresses.get(dev_eui):
            self._users[old].discard(dev_eui)
            if not self._users[old]:
                del self._users[old]
        if kind == "join":  # whoever had it has left it, unless it sends from it again
            self._users[dev_addr].clear()
        self._addresses[dev_eui] = dev_addr
        self._users[dev_addr].add(dev_eui)
        return dev_eui if len(self._users[dev_addr]) == 1 else None


class Bridge:
    """on_move: hears of each call that it makes, with the service's answer."""

    def __init__(self, client: Client, on_move: Callable[[dict[str, Any]], None]) -> None:
        self.counts = Counter[str]()
        self._client, self._on_move, self._sessions = client, on_move, Sessions()
        self._told: TTLCache[str, str | None] = TTLCache(MOST_DEVICES, RECHECK_S)

    def follow(self, broker: str, prefix: str, client_id: str, password: str | None, ca_file: str | None) -> None:
        """Run until interrupted. The broker keeps the session, and an event is acknowledged only once it is applied."""
        url = urlsplit(broker)
        if url.scheme not in PORTS or not url.hostname:
            raise ValueError("broker: must look like mqtt://HOST:1883 or mqtts://USER@HOST")
        link = mqtt.Client(CallbackAPIVersion.VERSION2, client_id, clean_session=False, manual_ack=True)
        if url.username:
            link.username_pw_set(unquote(url.username), password or (url.password and unquote(url.password)))
        if url.scheme == "mqtts":
            link.tls_set(ca_file)

        def connected(_link: object, _data: object, _flags: object, reason: Any, _properties: object) -> None:
            if reason.is_failure and reason != "Server unavailable":
                raise ValueError(f"broker: it refused the connection ({reason})")
            link.subscribe([(f"{prefix}/event/{kind}", 1) for kind in EVENTS])

        def subscribed(_link: object, _data: object, _mid: int, reasons: list[Any], _properties: object) -> None:
            if any(reason.is_failure for reason in reasons):
                raise ValueError("broker: it refused the subscription")
            note(f"following {url.hostname}")

        def received(_link: object, _data: object, message: mqtt.MQTTMessage) -> None:
            self.take(message.topic.rpartition("/")[2], bytes(message.payload))
            link.ack(message.mid, message.qos)

        link.on_connect, link.on_subscribe, link.on_message = connected, subscribed, received
        link.on_connect_fail = link.on_disconnect = lambda *_: note(f"no connection to {url.hostname}; trying again")
        link.reconnect_delay_set(PAUSE_S, LONGEST_PAUSE_S)
        link.connect_async(url.hostname, url.port or PORTS[url.scheme])
        link.loop_forever(retry_first_connection=True)

    def take(self, kind: str, payload: bytes) -> None:
        if kind not in EVENTS:  # from a subscription that the broker kept for an earlier user of this id
            return
        try:
            dev_eui, dev_addr = read_event(kind, payload)
        except ValueError as error:
            self.counts["malformed"] += 1
            return note(f"skipped a malformed message, {self.counts['malformed']} so far: {error}")
        self.counts["events"] += 1
        owner = self._sessions.owner_after(kind, dev_eui, dev_addr)
        if kind == "join" or self._told.get(dev_addr, "") != owner:
            self._move(dev_addr, owner)

    def _move(self, dev_addr: str, owner: str | None) -> None:
        while True:
            try:
                moved = self._client.move_address(dev_addr, owner)
            except ServiceUnavailable as error:
                note(f"{error}; trying again")
                time.sleep(PAUSE_S)
                continue
            except ServiceError as error:
                if error.status != 422:
                    raise
                self.counts["refused"] += 1
                return note(f"could not move {dev_addr}: {error}")
            self._told[dev_addr] = owner
            return self._on_move({"dev_addr": dev_addr, "dev_eui": owner, **moved})
