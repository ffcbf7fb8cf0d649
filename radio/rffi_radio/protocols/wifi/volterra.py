"""The terms of a Wi-Fi transmitter's Volterra model, on each tone of each symbol.

The transmitter sends x + sum_i c_i term_i(x), where x is the standard's waveform at its nominal power of 1. Since
x has the standard's own phase and timing, the c_i are the same in every packet: the carrier's phase and the delay
belong to the channel. The terms are fixed polynomials, orthogonal for a Gaussian x, which OFDM nearly is at every
rate. So the constellation and the length do not show in the c_i, and neither does a term that is left out.
"""

import numpy as np

from rffi_radio.dsp.arrays import Floats, Ints, compiled
from rffi_radio.dsp.fourier import place_of, transform_lanes, twiddles
from rffi_radio.dsp.lanes import LANES, conj, first_lanes, load, new_rows, power, spread, store
from rffi_radio.protocols.wifi.preamble import FFT_SIZE
from rffi_radio.protocols.wifi.tracking import SUBCARRIERS

# Each term, and the size that its coefficient has in a poor radio. u is the frequency, from -1 to 1 across the band.
TERMS = {
    "image": 0.03,  # x*
    "image_slope": 0.02,  # x*, times u: skew between I and Q
    "image_curve": 0.02,  # x*, times u^2 - 1/3: unequal baseband filters
    "cubic": 0.04,  # x (|x|^2 - 2): compression, and phase that follows power
    "cubic_slope": 0.015,  # that, times u: the amplifier's memory
    "cubic_curve": 0.015,  # that, times u^2 - 1/3
    "cubic_frequency": 0.01,  # x Im(x* dx/dt), t in 20 MS/s samples: the other form that a short memory can take
    "cubic_bias": 0.02,  # x times the mean of |x|^2 - 1 over 100 to 400 ns before: a supply that sags
    "fifth": 0.005,  # x (|x|^4 - 6 |x|^2 + 6)
    "conjugate_cubic": 0.005,  # x* (|x|^2 - 2); this and the next two come from compression of I and Q apart
    "cube": 0.003,  # x^3
    "conjugate_cube": 0.003,  # x*^3
    "power": 0.005,  # |x|^2 - 1; this and the next two come from even-order distortion of I and Q
    "square": 0.005,  # x^2
    "conjugate_square": 0.005,  # x*^2
    "leak": 0.04,  # 1: the carrier
}
TERM_COUNT = len(TERMS)
LEAK = TERM_COUNT - 1

_FINE = 2 * FFT_SIZE  # at twice the rate, third-order products do not alias onto the tones
_ROOTS = twiddles(_FINE)
_BIAS_FROM, _BIAS_TO = 4, 16  # lags at that rate
_SCALE = np.float32(np.sqrt(52))  # a tone's amplitude in a waveform of unit power is 1 / _SCALE
_SLOPE = SUBCARRIERS / np.float32(26)
_CURVE = _SLOPE**2 - np.float32(1 / 3)
# The terms after the first six, as (term, product): each is a product of the waveform, or its conjugate.
_PRODUCTS = 7
_DIRECT, _CONJUGATES = ((6, 1), (7, 2), (8, 3), (10, 4), (12, 5), (13, 6)), ((9, 0), (11, 4), (14, 6))


@compiled
def _products(sent: Floats, block: int, bins: Ints, out: Floats) -> None:
    """Write the spectra of the waveform's products into 7 rows of `out`, which has 2 more to work in."""
    spectrum, waveform = _PRODUCTS, _PRODUCTS + 1
    out[spectrum] = 0
    for k in bins:  # with its frequencies negated, the forward transform is the inverse one
        store(out, spectrum, -int(SUBCARRIERS[k]) % _FINE, load(sent, block, k) * (1 / _SCALE))
    transform_lanes(out, spectrum, _ROOTS)
    for n in range(_FINE):
        store(out, waveform, n, load(out, spectrum, place_of(n, _FINE)))
    # The guard makes each symbol its own past.
    past = spread(0)
    for lag in range(_BIAS_FROM, _BIAS_TO):
        past += power(load(out, waveform, _FINE - lag))
    for n in range(_FINE):
        now = load(out, waveform, n)
        p, square = power(now), now * now
        change = load(out, waveform, (n + 1) % _FINE) - load(out, waveform, (n - 1) % _FINE)
        store(out, 0, n, now * (p - 2))
        store(out, 1, n, now * (conj(now) * change).imag)
        store(out, 2, n, now * (past * (1 / (_BIAS_TO - _BIAS_FROM)) - 1))
        store(out, 3, n, now * (p * (p - 6) + 6))
        store(out, 4, n, square * now)
        store(out, 5, n, p - 1)
        store(out, 6, n, square)
        past += power(load(out, waveform, (n + 1 - _BIAS_FROM) % _FINE))
        past -= power(load(out, waveform, (n + 1 - _BIAS_TO) % _FINE))
    for product in range(_PRODUCTS):
        transform_lanes(out, product, _ROOTS)


@compiled
def write_terms(sent: Floats, count: int, bins: Ints, weight: Floats, out: Floats) -> None:
    """Write the terms, in the units of `sent` times each bin's `weight`, into the first columns of each 16 symbols.

    sent: rows of [bin], for `count` symbols. out: rows of [place in `bins`], a like number for each of those.
    """
    products, columns = new_rows(_PRODUCTS + 2, _FINE), len(out) // len(sent)
    for block in range(len(sent)):
        _products(sent, block, bins, products)
        first, present = block * columns, first_lanes(count - block * LANES)
        for at, k in enumerate(bins):
            own, mirror = place_of(int(SUBCARRIERS[k]), _FINE), place_of(-int(SUBCARRIERS[k]), _FINE)
            scale = present * (weight[k] * _SCALE / _FINE)
            image, cubic = conj(load(sent, block, -k % FFT_SIZE)) * weight[k], load(products, 0, own) * scale
            for term, shape in enumerate((np.float32(1), _SLOPE[k], _CURVE[k])):
                store(out, first + term, at, image * shape)
                store(out, first + 3 + term, at, cubic * shape)
            for term, product in _DIRECT:
                store(out, first + term, at, load(products, product, own) * scale)
            for term, product in _CONJUGATES:
                store(out, first + term, at, conj(load(products, product, mirror)) * scale)
            store(out, first + LEAK, at, present * (0 if k else _SCALE * weight[0]))
