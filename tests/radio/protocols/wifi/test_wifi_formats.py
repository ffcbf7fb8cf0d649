import numpy as np
import pytest

from rffi_radio.protocols.wifi.coding import crc8, number
from rffi_radio.protocols.wifi.decoding import decode
from rffi_radio.simulator.wifi_frames import frame_fields, with_check
from tests.radio.protocols.wifi.test_wifi_front_end import annex_g
from tests.radio.protocols.wifi.wifi_links import (
    MAC,
    RATES,
    duplicated,
    fits,
    frame,
    he_frame,
    hear,
    ht_frame,
    send,
    vht_frame,
)

UPLINK, ONE_USER = 1 << 6, 1


def found_in(sent, **link):
    return fits(*hear(sent, **link))[1]


def test_the_standards_packet_is_modulated_again_as_it_is_printed(recordings):
    [part] = decode(annex_g(recordings, "packet").astype(np.complex64), 0.0).parts
    assert len(part.sent) == 7  # the L-SIG, and six symbols of 16-QAM
    assert part.heard == pytest.approx(part.sent, abs=0.02)


def test_the_check_on_he_sig_a_is_the_standards():
    example = np.array(list("110111000000001000000110000000000010011010"), np.uint8)
    assert crc8(number(example), 42) & 15 == number(np.array([0, 1, 1, 1]))


@pytest.mark.parametrize(
    ("fields", "symbols"),
    [
        (ht_frame(15 | 200 << 8), 3),  # two streams
        (ht_frame(3 | 200 << 8 | 1 << 30), 3),  # LDPC
        (vht_frame(0), 3),
        (he_frame(1, ONE_USER | 0b111 << 15), 4),
        (he_frame(2, 0b11 << 19), 4),
        (he_frame(0, UPLINK | 1 << 26), 4),
        (he_frame(0, 0), 4),
    ],
)
def test_other_formats_at_20_mhz_are_fitted_on_their_signalling(fields, symbols):
    found = found_in(send(fields, lambda x: x + 0.02j * x.conj()), snr_db=45)
    assert not found.unsupported and found.address is None
    assert 10 ** found.fit.conditions[-2] == pytest.approx(symbols)
    assert found.fit.values[0] == pytest.approx(0.02j, abs=2e-3)


@pytest.mark.parametrize(
    "fields",
    [
        ht_frame(3 | 1 << 7 | 200 << 8),
        *(vht_frame(bandwidth) for bandwidth in (1, 2, 3)),
        *(he_frame(1, ONE_USER | bandwidth << 19) for bandwidth in (1, 2, 3)),
        *(he_frame(2, bandwidth << 15) for bandwidth in (1, 2, 4)),
        *(he_frame(0, bandwidth << 3) for bandwidth in (1, 2, 4)),
        he_frame(1, 0),  # trigger-based, in HE and in EHT
        he_frame(0, UPLINK),
        he_frame(1, ONE_USER, damage=1),
    ],
)
def test_wide_and_triggered_frames_are_unsupported(fields):
    for seed, snr_db in enumerate([6, 10, 20, 40]):
        found = found_in(send(fields), snr_db=snr_db, seed=seed)
        assert found.unsupported and found.fit is None


@pytest.mark.parametrize("signalling", [False, True])
def test_a_request_to_send_may_announce_its_width_in_its_scrambler(signalling):
    class Scrambler(int):
        def integers(self, *_):
            return self

    sender = bytearray.fromhex(MAC.replace(":", ""))
    sender[0] |= signalling
    request = with_check(b"\xb4" + bytes(9) + sender)
    for bandwidth in range(4):
        found = found_in(send(frame_fields(request, RATES[24], Scrambler(5 | bandwidth << 5)).fields))
        assert found.address == MAC and found.unsupported == (signalling and bandwidth > 0)


def test_a_carrier_at_the_channels_edge_is_unsupported_but_a_receivers_spur_there_is_not():
    # At this offset the sender's carrier lies just inside the capture.
    found = found_in(duplicated(frame(), leak=0.02), cfo_hz=-40e3, snr_db=25)
    assert found.unsupported and found.address == MAC
    samples, settings = hear(send(frame()), cfo_hz=-40e3, snr_db=25)
    samples += 0.05 * (-1) ** np.arange(len(samples))
    assert not fits(samples, settings)[1].unsupported


def test_an_access_point_whose_carrier_stays_at_the_edge_is_measured_on_frames_that_cannot_be_duplicates():
    def leaking(x):
        return x + 0.02 * np.exp(2j * np.pi * np.arange(len(x)) / 4)

    beacon = with_check(b"\x80" + bytes(9) + bytes.fromhex(MAC.replace(":", "")) + bytes(200))
    for fields in (frame(13), frame_fields(beacon, RATES[6], np.random.default_rng(0)).fields):
        found = found_in(send(fields, leaking), cfo_hz=-40e3, snr_db=25)
        assert found.fit and found.address == MAC and not found.unsupported
    assert found_in(send(frame(12), leaking), cfo_hz=-40e3, snr_db=25).unsupported


@pytest.mark.parametrize("rate_hz", [30e6, 40e6])
def test_a_wide_capture_shows_a_copy_in_the_next_channel_even_of_a_bare_preamble(rate_hz):
    for fields in ([], frame()):
        assert found_in(duplicated(fields), rate_hz=rate_hz, snr_db=15).unsupported


def test_another_sender_in_the_next_channel_is_no_copy():
    own, other = send(frame(size=40)), send(frame(size=600, seed=3))
    for seed in range(30):
        beside = other[900 + 53 * seed :][: len(own)] * (-1) ** np.arange(len(own))
        assert not found_in(own + beside, rate_hz=40e6, snr_db=20, seed=seed).unsupported
