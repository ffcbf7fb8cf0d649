"""Whole frames reach the fit through every path."""

from dataclasses import replace

import numpy as np
import pytest

from rffi_radio.bursts import Bursts
from rffi_radio.front_end import FrontEnd, FrontEndSpec, receiver_for
from rffi_radio.samples import decode, encode
from rffi_radio.simulator.scene import usual_scene
from rffi_radio.simulator.traffic import Coding
from rffi_radio.streams.channels import cut_bursts
from rffi_radio.streams.plans import Watchlist
from rffi_radio.streams.scanning import Scanner, scan_body

ADDRESSES = {"wifi": "e8:de:27:90:6e:42", "lora": "26011f3a"}
RATES_HZ = {"wifi": 20e6, "lora": 250e3}
both = pytest.mark.parametrize("protocol", ADDRESSES)


def front_end(protocol):
    return FrontEnd(FrontEndSpec(protocol=protocol, representation="frame"))


def scene_of(protocol, seed=0, settings=None, **changes):
    scene = usual_scene(protocol, seed)
    settings = scene.settings.but(**{"sample_rate": RATES_HZ[protocol]} | (settings or {}))
    return replace(scene, settings=settings, **{"snr_db": (30, 30)} | changes)


def stream_of(packets, firsts, length):
    samples = np.random.default_rng(0).standard_normal(2 * length, np.float32).view(np.complex64) / 40
    for first, packet in zip(firsts, packets.samples, strict=True):
        samples[first : first + len(packet)] = (packet - packet.mean()) / packet.std()
    return encode(samples, "cf32_le"), packets.settings.but(packet_samples=None)


def chunked(body, size):
    return (body[at : at + size] for at in range(0, len(body), size))


def scanned(body, settings, chunk=1 << 30):
    scanner = Scanner(settings, front_end(settings.protocol), claims=True)
    pieces = [*(piece for data in chunked(body, chunk) for piece in scanner.feed(data)), *scanner.finish()]
    return Bursts.join([piece.bursts for piece in pieces]), [claim for piece in pieces for claim in piece.claims]


def assert_same_frames(protocol, found, expected):
    """Fits of the same samples differ by far less than their noise, and a shorter frame has larger errors."""
    layout = front_end(protocol).frame_layout
    (values, errors), (true_values, true_errors) = (layout.measurements(one.frames) for one in (found, expected))
    assert found.framed.all() and len(found) == len(expected)
    assert np.sqrt(np.mean(((values - true_values) / true_errors) ** 2)) < 0.5
    assert np.median(errors / true_errors, axis=1) == pytest.approx(1, abs=0.05)


def across_blocks(protocol, size_bytes):
    """Frames that start early in a block, at its end, and just inside the next."""
    packets = scene_of(protocol, frame_bytes=size_bytes).record(0, 0, 4, ADDRESSES[protocol])
    block = receiver_for(packets.settings).block_samples
    apart = block * (packets.samples.shape[1] // block + 2)
    firsts = apart * np.arange(1, 5) + (block * np.array([-0.9, -0.02, -0.001, 0.001])).astype(int)
    return packets, *stream_of(packets, firsts, 5 * apart)


LENGTHS = pytest.mark.parametrize(
    ("protocol", "size_bytes"), [("wifi", 300), ("wifi", 4000), ("lora", 40), ("lora", 255)]
)


@LENGTHS
def test_a_frame_that_outruns_its_block_is_fitted_whole_however_the_bytes_arrive(protocol, size_bytes, monkeypatch):
    packets, body, settings = across_blocks(protocol, size_bytes)
    monkeypatch.setattr("rffi_radio.streams.scanning.read_claims", None)  # the fit's own decode gives the address
    bursts, addresses = scanned(body, settings)
    assert addresses == [ADDRESSES[protocol]] * 4
    assert_same_frames(protocol, bursts, front_end(protocol).analyse(packets.samples.ravel(), packets.settings))
    again, _ = scanned(body, settings, 20_011)
    assert all(map(np.array_equal, bursts.arrays(), again.arrays()))


@LENGTHS
def test_a_cut_holds_all_that_is_fitted_and_little_more(protocol, size_bytes):
    packets, body, settings = across_blocks(protocol, size_bytes)
    cuts = [cut for batch in cut_bursts([body], [settings], claims=True) for cut in batch]
    assert [cut.address for cut in cuts] == [ADDRESSES[protocol]] * 4
    found = Bursts.join([front_end(protocol).analyse(decode(cut.data, "cf32_le"), settings) for cut in cuts])
    assert_same_frames(protocol, found, front_end(protocol).analyse(packets.samples.ravel(), packets.settings))
    stated = {"wifi": 21_200, "lora": 106 * 256}[protocol]
    assert max(len(cut.data) // 8 for cut in cuts) <= min(packets.samples.shape[1] + 256, stated + 50)
    assert [cut for batch in cut_bursts(chunked(body, 20_011), [settings], claims=True) for cut in batch] == cuts


@both
def test_packets_are_fitted_and_cut_whole(protocol):
    packets = scene_of(protocol).record(0, 0, 3, ADDRESSES[protocol])
    bursts, addresses = scanned(packets.body(), packets.settings, 5000)
    assert bursts.framed.all() and addresses == [ADDRESSES[protocol]] * 3
    batches = cut_bursts([packets.body()], [packets.settings], claims=True)
    assert b"".join(cut.data for batch in batches for cut in batch) == packets.body()


def test_a_channel_plan_gives_whole_frames():
    tuning = {"sample_rate": 1e6, "channel_frequency": 868.3e6, "spreading_factor": 8}
    packets = scene_of("lora", settings=tuning, frame_bytes=40).record(0, 0, 2, ADDRESSES["lora"])
    body, settings = stream_of(packets, [230_000, 600_000], 800_000)
    targets = Watchlist("EU868", False).targets(settings.but(channel_frequency=None))
    cuts = [cut for batch in cut_bursts(chunked(body, 100_003), targets) for cut in batch]
    found = Bursts.join([front_end("lora").analyse(decode(cut.data, "cf32_le"), cut.settings) for cut in cuts])
    assert_same_frames("lora", found, front_end("lora").analyse(packets.samples.ravel(), packets.settings))


@pytest.mark.parametrize("segment", ["preamble", "header"])
def test_a_lora_frame_with_no_crc_is_cut_whole(segment):
    scene = scene_of("lora", settings={"segment": segment}, frame_bytes=30, lora_coding=Coding(has_crc=False))
    packets = scene.record(0, 0, 1, ADDRESSES["lora"])
    body, settings = stream_of(packets, [0], 60_000)
    [cut] = [cut for batch in cut_bursts([body], [settings]) for cut in batch]
    assert len(cut.data) // 8 == pytest.approx(packets.samples.shape[1], abs=256)


@both
def test_a_frame_stops_at_the_next_bursts_start(protocol):
    scene = scene_of(protocol, frame_bytes={"wifi": 600, "lora": 40}[protocol])
    first, second = (scene.record(device, 0, 1, ADDRESSES[protocol]) for device in (0, 1))
    at = first.samples.shape[1] * 2 // 3
    samples = np.r_[first.samples[0], np.zeros(at, np.complex64)]
    samples[at:] += 30 * second.samples[0]
    settings = first.settings.but(packet_samples=None)
    bursts, addresses = scanned(encode(samples, "cf32_le"), settings)
    assert addresses == [None, ADDRESSES[protocol]] and bursts.framed.all()
    cuts = [cut for batch in cut_bursts([encode(samples, "cf32_le")], [settings]) for cut in batch]
    symbol = {"wifi": 80, "lora": 256}[protocol]
    assert -symbol < cuts[0].first_sample + len(cuts[0].data) // 8 - bursts.start_sample[1] <= 1


@both
def test_a_clipped_frame_gives_no_frame_fit(protocol):
    packets = scene_of(protocol, frame_bytes={"wifi": 200, "lora": 30}[protocol]).record(0, 0, 1, ADDRESSES[protocol])
    values = packets.samples[0].copy().view(np.float32)
    preamble_stop = 2 * int(front_end(protocol).analyse(packets.samples[0], packets.settings).stop_sample[0])
    rail = 1.02 * np.abs(values[:preamble_stop]).max()
    values[preamble_stop:] = (values[preamble_stop:] * {"wifi": 1.6, "lora": 1.3}[protocol]).clip(-rail, rail)
    bursts, addresses, _ = front_end(protocol).read(values.view(np.complex64), packets.settings)
    assert bursts.usable().all() and not bursts.framed.any() and addresses == [ADDRESSES[protocol]]


@pytest.mark.parametrize(
    ("rate_hz", "traffic"),
    [
        (20e6, {"wide_share": 1, "wide_formats": ("ht40", "vht80")}),
        (20e6, {"triggered_share": 1}),
        (40e6, {"wide_share": 1, "wide_formats": ("duplicate40", "duplicate80")}),
    ],
)
def test_wide_and_triggered_frames_are_unsupported_in_a_stream_and_in_its_cuts(rate_hz, traffic):
    scene = scene_of("wifi", settings={"sample_rate": rate_hz}, snr_db=(15, 30), **traffic)
    packets = scene.record(0, 0, 20, ADDRESSES["wifi"])
    settings = packets.settings.but(packet_samples=None)
    cuts = [cut for batch in cut_bursts([packets.body()], [settings]) for cut in batch]
    for bodies in ([packets.body()], [cut.data for cut in cuts]):
        bursts = Bursts.join([scanned(body, settings)[0] for body in bodies])
        assert [burst.fault for burst in bursts.records()] == ["unsupported_frame"] * 20 and not bursts.framed.any()


@pytest.mark.parametrize("seed", [0, 6, 10, 15, 22, 23])
def test_long_lora_frames_back_to_back_are_each_found_once_at_their_start(seed):
    """In these fleets a payload seems to start a preamble at a block's edge, or its padding joins the next one."""
    packets = scene_of("lora", seed, frame_bytes=255, snr_db=(35, 35)).record(0, 0, 6, ADDRESSES["lora"])
    pieces = scan_body(packets.body(), packets.settings.but(packet_samples=None))
    starts = np.arange(6) * packets.samples.shape[1] + packets.start_sample
    assert Bursts.join([piece.bursts for piece in pieces]).start_sample == pytest.approx(starts, abs=4)
