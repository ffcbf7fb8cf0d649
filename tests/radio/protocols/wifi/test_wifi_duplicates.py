"""What a non-HT duplicate makes of a radio's flaws, by the algebra of its copies."""

import numpy as np
import pytest

from rffi_radio.protocols.wifi.duplicates import FRAME_CHANGES
from rffi_radio.protocols.wifi.volterra import LEAK, TERMS
from rffi_radio.simulator.wifi_frames import frame_fields, with_check
from tests.radio.protocols.wifi.wifi_links import MAC, RATES, fits, frame, hear, send, upsampled

IMAGE, CUBIC = map(list(TERMS).index, ("image", "cubic"))


def flawed(x):
    return x + 0.01 * x.conj() - 0.004 * x * np.abs(x) ** 2 + 0.01 * (np.abs(x) > 1e-6)


def heard_on(channel, turns):
    """One of the flawed copies, at 40 MS/s. turns: the standard's, from the lowest channel."""
    one = upsampled(send(frame()), 8)
    centres = (np.arange(len(turns)) - (len(turns) - 1) / 2) / 16
    waves = np.exp(2j * np.pi * np.outer(centres, np.arange(len(one))))
    whole = flawed(one * (np.array(turns) @ waves) / np.sqrt(len(turns))) * np.sqrt(len(turns))
    return upsampled(upsampled(whole * waves[channel].conj(), 0.05625), 20 / 9)  # through a filter of 18 MHz


@pytest.mark.parametrize(
    ("turns", "channel", "image", "cubic"),
    [((1, 1j), 0, -1j, 1.5), ((1, -1, -1, -1), 0, -1, 1), ((1, -1, -1, -1), 2, 1, 1.5)],
)
def test_a_duplicate_has_no_leak_a_turned_image_and_up_to_half_as_much_compression_again(turns, channel, image, cubic):
    found = fits(*hear(heard_on(channel, turns)))[1]
    assert found.maybe_wide
    assert found.fit.values[[LEAK, IMAGE, CUBIC]] == pytest.approx([0, 0.01 * image, -0.004 * cubic], abs=7e-4)
    [expected] = (change for change in FRAME_CHANGES if change.value == CUBIC)
    assert abs(cubic - expected.factor) <= expected.spread


def test_a_leak_a_stated_width_or_a_beacon_rules_a_duplicate_out():
    beacon = with_check(b"\x80" + bytes(9) + bytes.fromhex(MAC.replace(":", "")) + bytes(200))
    sent = {
        "no leak": send(frame()),
        "leak": send(frame(), flawed),
        "HT": send(frame(13)),
        "beacon": send(frame_fields(beacon, RATES[6], np.random.default_rng(0)).fields),
    }
    assert [kind for kind, signal in sent.items() if fits(*hear(signal, snr_db=25))[1].maybe_wide] == ["no leak"]
