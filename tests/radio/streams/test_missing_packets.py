"""Packets that a receiver heard, and that must not be lost."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.faults import misses
from rffi_radio.front_end import FrontEnd, FrontEndSpec, receiver_for
from rffi_radio.protocols.lora.chirps import modulate
from rffi_radio.samples import encode
from rffi_radio.settings import RadioSettings
from rffi_radio.simulator.hardware import CRYSTAL
from rffi_radio.simulator.scene import Scene
from rffi_radio.streams.channels import cut_bursts
from rffi_radio.streams.plans import Watchlist
from rffi_radio.streams.scanning import scan_body

LORA = RadioSettings(protocol="lora", sample_rate=500e3, center_frequency=868.1e6)
WIFI = RadioSettings(protocol="wifi", sample_rate=20e6, center_frequency=2.437e9)
SYMBOL = 512


def frames(settings, count=1, device=0, ppm=0, snr_db=30):
    oscillator = CRYSTAL._replace(centre=ppm, device=2)
    scene = Scene(settings, 4, snr_db=(snr_db, snr_db), frame_bytes=(14, 14), oscillator=oscillator)
    return scene.record(device, 0, count, scene.address(device)), scene.address(device)


def read(samples, settings):
    front_end = FrontEnd(FrontEndSpec(protocol=settings.protocol, version=2))
    return front_end.read(samples.astype(np.complex64), settings)[:2]


def cuts(data, targets):
    return [cut for batch in cut_bursts([data], targets, claims=True) for cut in batch]


def noise(count):
    return 0.004 * np.random.default_rng(0).standard_normal(2 * count).view(complex)


def spaced(rows, gap):
    """The rows at one level, each after that much noise."""
    rows = [(row - row.mean()) * 0.2 / row.std() for row in rows]
    return np.concatenate([part for row in rows for part in (noise(gap), row)] + [noise(gap)])


@pytest.mark.parametrize(("spreading_factor", "ppm"), [(7, -100), (7, -50), (7, 40), (7, 100), (9, 75), (12, -100)])
def test_a_cheap_receivers_offset_is_measured_whole(spreading_factor, ppm):
    settings = LORA.but(spreading_factor=spreading_factor, sample_rate=400e3)
    sent, address = frames(settings, ppm=ppm)
    bursts, addresses = read(sent.samples[0], settings)
    assert bursts.cfo_hz == pytest.approx(sent.cfo_hz, abs=50) and bursts.snr_db[0] > 24
    assert bursts.usable().all() and bursts.framed.all() and addresses == [address]


def test_of_many_channels_the_nearest_reports_a_far_offset_once():
    wide = LORA.but(sample_rate=1e6)
    sent, address = frames(wide.but(channel_frequency=868.3e6), ppm=-100)
    [cut] = cuts(spaced(sent.samples, 3000).astype(np.complex64).tobytes(), Watchlist("EU868", True).targets(wide))
    assert (cut.settings.channel_frequency, cut.settings.spreading_factor, cut.address) == (868.3e6, 7, address)


def test_a_strong_packet_on_the_next_channel_is_not_this_ones():
    wide = LORA.but(sample_rate=1e6)
    assert not len(read(frames(wide.but(channel_frequency=868.3e6), snr_db=70)[0].samples[0], wide)[0])


@pytest.mark.parametrize("after", [6.4, 9.3, 11.7])
def test_a_stronger_packet_that_starts_inside_a_preamble_is_reported(after):
    (weak, _), (strong, address) = frames(LORA), frames(LORA, device=1, snr_db=60)
    delay = round(after * SYMBOL)
    heard = np.pad(weak.samples[0], (0, delay)) / weak.samples.std()
    heard[delay:] += 10 * strong.samples[0] / strong.samples.std()
    bursts, addresses = read(heard, LORA)
    assert bursts.start_sample[-1] == pytest.approx(delay + strong.start_sample[0], abs=4) and addresses[-1] == address
    assert len(bursts) == 2 and (after > 8 or not bursts.usable()[0])


@pytest.mark.parametrize("edge", [-1, 1.5, 4])
def test_a_packet_is_found_after_another_ones_padding_at_a_blocks_edge(edge):
    sent, _ = frames(LORA)
    values = np.r_[np.arange(5, 125, 11), [61] * 8]
    tail = 0.2 * modulate(values, 7, np.arange(len(values) * SYMBOL) / 4)
    lead = round(receiver_for(LORA).block_samples + (edge + 4) * SYMBOL) - len(tail)
    heard = np.r_[noise(lead), tail, spaced(sent.samples, SYMBOL), noise(40 * SYMBOL)]
    starts = [start for piece in scan_body(encode(heard, "cf32_le"), LORA) for start in piece.bursts.start_sample]
    assert starts == pytest.approx([lead + len(tail) + SYMBOL + sent.start_sample[0]], abs=4)


@pytest.mark.parametrize("settings", [misses.WIFI, misses.LORA], ids=["wifi", "lora"])
def test_no_clean_packet_is_missed_at_random_places_and_read_sizes(settings):
    lost, extra = misses.compare(settings, seed=9, packets=100)
    assert (len(lost), len(extra)) == (0, 0)


@pytest.mark.parametrize("up_chirps", [40, 300])
def test_a_long_preamble_gives_its_address(up_chirps):
    scene = replace(Scene(LORA, 4, snr_db=(50, 50), frame_bytes=(14, 14)), flawless=True, multipath=0)
    sent = scene.record(0, 0, 1, scene.address(0))
    first = round(sent.start_sample[0]) + 2 * SYMBOL
    steady = (sent.samples[0] - sent.samples.mean()) * np.exp(
        -2j * np.pi * sent.cfo_hz / 500e3 * np.arange(sent.samples.size)
    )
    heard = np.r_[steady[:first], np.tile(steady[first : first + SYMBOL], up_chirps - 8), steady[first:]]
    assert [cut.address for cut in cuts(encode(heard, "cf32_le"), [LORA])] == [scene.address(0)]
    assert read(heard, LORA)[1] == [scene.address(0)]


@pytest.mark.parametrize(("offset_hz", "level"), [(9.5e6, 1), (-9.13e6, 4), (9.9e6, 0.3)])
def test_wifi_frames_are_measured_beside_a_carrier_outside_their_tones(offset_hz, level):
    sent, address = frames(WIFI, 5)
    clean = spaced(sent.samples, 1500)
    heard = clean + 0.2 * level * np.exp(2j * np.pi * offset_hz / 20e6 * np.arange(len(clean)))
    (bursts, addresses), twins = read(heard, WIFI), read(clean, WIFI)[0]
    assert addresses == [address] * 5 and bursts.usable().all()
    assert np.abs(bursts.measurements - twins.measurements).max() < 0.01
    assert [cut.address for cut in cuts(encode(heard, "cf32_le"), [WIFI])] == addresses


@pytest.mark.parametrize(("settings", "datatype"), [(LORA, "cu8"), (WIFI, "ci8")], ids=["lora", "wifi"])
@pytest.mark.parametrize("which", [0, 1])
def test_packets_after_a_lost_byte_are_still_found(settings, datatype, which):
    sent, address = frames(settings, 6)
    gap = sent.samples.shape[1] // 2
    data, at = encode(spaced(sent.samples, gap), datatype), 2 * (2 * (gap + sent.samples.shape[1]) + gap // 2) + which
    assert [cut.address for cut in cuts(data[:at] + data[at + 1 :], [settings.but(datatype=datatype)])] == [address] * 6


def test_many_channels_are_heard_again_within_a_second_of_a_lost_byte():
    settings = LORA.but(datatype="cu8", channel_frequency=868.2e6)
    sent, _ = frames(settings.but(datatype="cf32_le"), 8)
    data = encode(spaced(sent.samples, 125_000), "cu8")[1:]
    found = cuts(data, Watchlist([868.0e6, 868.2e6], False).targets(settings))
    starts_s = (125_000 * np.arange(1, 9) + sent.samples.shape[1] * np.arange(8)) / 500e3
    assert len(found) >= (starts_s > 1.2).sum() and {cut.settings.channel_frequency for cut in found} == {868.2e6}


def test_swapped_samples_are_not_taken_for_a_lost_byte():
    settings = LORA.but(sample_rate=1e6)
    sent, _ = frames(settings, 3)
    assert not cuts(encode(spaced(sent.samples, 9000).conj(), "cu8"), [settings.but(datatype="cu8")])
