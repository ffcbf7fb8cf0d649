"""A simulated town: LoRaWAN meters that send once an hour, three receivers, and the weather."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from math import cos, pi
from typing import NamedTuple

import numpy as np

from rffi_radio.samples import encode
from rffi_radio.settings import RadioSettings
from rffi_radio.simulator import lora_frames
from rffi_radio.simulator.hardware import State
from rffi_radio.simulator.link import Link
from rffi_radio.simulator.reception import Channel, Radio
from rffi_radio.simulator.scene import Scene

HOUR_S, DAY_S = 3600, 86400
RECEIVERS = ("north", "east", "west")
CHANNELS_HZ = (868.1e6, 868.3e6, 868.5e6)
SETTINGS = RadioSettings(protocol="lora", sample_rate=250e3, datatype="ci8", center_frequency=CHANNELS_HZ[0])
FRAME_BYTES = 24
BEST_LINK_DB, OTHERS_WEAKER_DB, FAINTEST_DB = (5, 25), (3, 30), -5
DAILY_FADE_DB, PACKET_FADE_DB = 2, 1
# Adaptive data rate keeps this margin over what each spreading factor needs.
MARGIN_DB, NEEDED_DB = 15, {7: -7.5, 8: -10, 9: -12.5, 10: -15}
SWING_C, WEATHER_C, COLD_MORNING_C = 12, 2, 15
PURPOSES = ("radio", "day", "links", "fade", "channel", "weather", "receiver", "packet", "minute")


class Uplink(NamedTuple):
    time_s: float  # since the first midnight
    radio: int
    meter: int  # whose address it bears
    counter: int
    snr_db: float | None = None  # on the best link, in place of the radio's own
    retuned: bool = False  # to where the meter's own radio is at that moment


class Reception(NamedTuple):
    time_s: float
    settings: RadioSettings
    body: bytes


@dataclass(frozen=True)
class Town:
    """Each radio has its own place, and so its own links. Radio n is meter n's, until that is replaced."""

    seed: int
    cold_day: int | None = None  # its morning is COLD_MORNING_C colder
    swaps: dict[str, float] = field(default_factory=dict)  # when a receiver got another SDR

    @cached_property
    def _scene(self) -> Scene:
        return Scene(SETTINGS, self.seed)

    def _random(self, purpose: str, *numbers: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, PURPOSES.index(purpose), *numbers])

    def address(self, meter: int) -> str:
        return self._scene.address(meter)

    def due(self, meter: int, hour: int) -> Uplink:
        return Uplink(hour * HOUR_S + self._random("minute", meter).uniform(0, HOUR_S - 10), meter, meter, hour)

    def best_links_db(self, radio: int) -> np.ndarray:
        """[receiver]: the usual SNRs."""
        rng = self._random("links", radio)
        return rng.permutation(rng.uniform(*BEST_LINK_DB) - np.r_[0, rng.uniform(*OTHERS_WEAKER_DB, 2)])

    def _warmer_c(self, time_s: float) -> float:
        day, hour = int(time_s // DAY_S), time_s % DAY_S / HOUR_S
        usual = self._random("weather", day).normal(0, WEATHER_C) - SWING_C / 2 * cos(2 * pi * (hour - 5) / 24)
        return usual - COLD_MORNING_C * (day == self.cold_day) * max(0.0, 1 - abs(hour - 6) / 6)

    def _state(self, radio: int, time_s: float, cold: float) -> State:
        own, today = self._random("radio", radio), self._random("day", radio, int(time_s // DAY_S))
        return self._scene.fleet.transmitter(1, self._warmer_c(time_s), own, today).at(cold)

    def hear(self, uplink: Uplink) -> Iterator[Reception]:
        time_s, radio, day = uplink.time_s, uplink.radio, int(uplink.time_s // DAY_S)
        rng, simulation = self._random("packet", radio, int(time_s)), SETTINGS.descriptor.simulation
        links_db = self.best_links_db(radio) + self._random("fade", radio, day).normal(0, DAILY_FADE_DB, 3)
        if uplink.snr_db is not None:
            links_db += uplink.snr_db - links_db.max()
        factor = next((sf for sf, needed in NEEDED_DB.items() if links_db.max() - needed >= MARGIN_DB), max(NEEDED_DB))
        sent = SETTINGS.but(spreading_factor=factor, center_frequency=rng.choice(CHANNELS_HZ))
        payload = bytearray(lora_frames.uplink(self.address(uplink.meter), FRAME_BYTES, rng))
        payload[6:8] = (uplink.counter % 2**16).to_bytes(2, "little")
        symbols = lora_frames.frame_symbols(bytes(payload), sent)
        cold = rng.uniform(0.7, 1)  # a meter sleeps between its uplinks
        state, layout = self._state(radio, time_s, cold), simulation.layout([symbols], sent)
        if uplink.retuned:
            state = state._replace(ppm=self._state(uplink.meter, time_s, cold).ppm)
        for number, name in enumerate(RECEIVERS):
            if (snr_db := links_db[number] + rng.normal(0, PACKET_FADE_DB)) < FAINTEST_DB:
                continue
            settings = sent.but(receiver=name)
            sdr = Radio.draw(self._random("receiver", number, int(time_s >= self.swaps.get(name, np.inf))))
            place = self._random("channel", radio, day, number)
            channel = Channel.draw(simulation.delay_spread_s, layout.rate_hz, place)
            forms = self._scene.fleet.forms
            link = Link(simulation, settings, layout, forms, simulation.phase_noise, [channel], 0, sdr, 0, 0)
            noise_power = 10 ** (-snr_db / 10) * settings.sample_rate / settings.signal_bandwidth_hz
            samples = sdr.digitise(link.carry(symbols, state, rng).samples, link.packet_samples, noise_power, 8, rng)
            yield Reception(time_s, settings, encode(samples, settings.datatype))
