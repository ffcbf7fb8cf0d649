"""What is left of a radio's fingerprint in a non-HT duplicate, for those that show none of the signs in `wide`."""

from math import hypot

from rffi_radio.protocols.fits import Fit, WhenWide
from rffi_radio.protocols.wifi import distortion
from rffi_radio.protocols.wifi.volterra import LEAK, TERMS

_LEAK_ERRORS = 3  # noise passes this many standard errors once in 8,000 frames
_LEAK_LEAST = 0.002  # of the signal's amplitude: less may be what the fit left of the receiver's DC

# Every copy has the same turn-on: the short field's gain, and that of each 16 samples.
PREAMBLE_CHANGES = tuple(map(WhenWide, [0, *range(distortion.MEASURED - distortion.GAINS, distortion.MEASURED)]))
FRAME_CHANGES = (
    # The image is the mirrored channel's copy. The standard turns that by a quarter or a half, and so far from the
    # carrier, the skew between I and Q adds as much again.
    WhenWide(list(TERMS).index("image"), 0, 2.5),
    # The copies' third-order products land on each other. With the standard's turns, that gives a factor of 1.5 at
    # 40 MHz and on the upper half of 80, and of 1 on the lower half.
    WhenWide(list(TERMS).index("cubic"), 1.25, 0.35),
    WhenWide(LEAK, 0),  # the carrier lies outside the channel
)


def lacks_leak(frame: Fit) -> bool:
    """Whether the frame shows no carrier in the middle of its channel, as no duplicate does."""
    return abs(complex(frame.values[LEAK])) < hypot(_LEAK_ERRORS * frame.errors[LEAK], _LEAK_LEAST)
