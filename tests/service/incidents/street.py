"""A few simulated meters, and the sensors that post what they hear."""

import time
from functools import cache

from benchmarks.incidents.town import DAY_S, HOUR_S, RECEIVERS, Town, Uplink
from rffi_radio.files.times import write_time

TOWN = Town(seed=31)
METERS = [meter for meter in range(40) if TOWN.best_links_db(meter).max() > 16][:6]
FIRST_MIDNIGHT_S = (time.time() // DAY_S - 20) * DAY_S
WATCHED_FROM = 72  # the hour at which the learning ends
SPOOFER = 900


def name(meter):
    return f"meter-{meter}"


def inventory(meters=METERS, days=3):
    return {"days": days, "devices": [{"device_id": name(one), "addresses": [TOWN.address(one)]} for one in meters]}


@cache
def _heard(uplink):
    return list(TOWN.hear(uplink))


def send(api, uplinks, town=TOWN, only=None, change=lambda body: body):
    """Return the verdicts. only: the receivers that are working."""
    verdicts = []
    for uplink in uplinks:
        for time_s, settings, body in _heard(uplink) if town is TOWN else town.hear(uplink):
            if only is None or settings.receiver in only:
                sent = change(body), settings.model_dump(exclude_defaults=True, warnings=False)
                reply = api.send_samples("/scan", sent, decode=True, captured_at=write_time(FIRST_MIDNIGHT_S + time_s))
                verdicts += reply.raise_for_status().json()["verdicts"]
    return verdicts


def routine(first_hour, hours, meters=METERS, every=1):
    return sorted(TOWN.due(meter, hour) for hour in range(first_hour, first_hour + hours, every) for meter in meters)


def spoofed(meter, first_hour, frames, gap_s=HOUR_S, snr_db=20, radio=SPOOFER):
    """From a radio that is tuned to the meter's own, half an hour after that is due."""
    start_s = TOWN.due(meter, first_hour).time_s + HOUR_S / 2
    return [Uplink(start_s + n * gap_s, radio, meter, 5000 + n, snr_db, retuned=True) for n in range(frames)]


def swapped(meter, first_hour, hours):
    """From another radio, in the meter's place."""
    return [one._replace(radio=SPOOFER + 1, snr_db=22) for one in routine(first_hour, hours, [meter])]


class OneReceiver:
    """The town as heard by only the receiver that is nearest to each meter, under this name."""

    def __init__(self, receiver):
        self._receiver = receiver

    def hear(self, uplink):
        nearest = RECEIVERS[TOWN.best_links_db(uplink.meter).argmax()]
        for heard in _heard(uplink):
            if heard.settings.receiver == nearest:
                yield heard._replace(settings=heard.settings.but(receiver=self._receiver))


def incidents(api, **query):
    return api.get("/incidents", params=query).raise_for_status().json()["incidents"]


def kinds(api, **query):
    return sorted((one["kind"], one["device_id"] or one["receivers"][0]) for one in incidents(api, **query))
