"""The least-squares fit of the channel, the receiver, and the transmitter's leak and image.

With u the ideal signal on its drifting carrier, f its frequency, t the time and d a tone at the receiver's 0 Hz:

    received = u (h0 + h1 f + h2 f^2 + h3 f^3 + droop t + clock f t) + leak + image conj(u)
               + d (dc + ramp t + blocker * the running sum of received / d) + mirror d^2 conj(u)

A chirp visits one frequency at a time, so echoes and a delay act as a polynomial in f. The running sum undoes a
one-pole DC blocker exactly; a HackRF's rings at a fifth of the signal's level for most of each chirp.
"""

import numpy as np

from rffi_radio.dsp.arrays import Complexes, Floats, Samples, compiled
from rffi_radio.dsp.gram import add_real_products, invert
from rffi_radio.dsp.lanes import LANES, complex_of, conj, counting, first_lanes, load, new_rows, store, take, total
from rffi_radio.protocols.lora.sweeps import Capture, Sampling, Sweeps, frequency_at, sample_at

GAIN, TILT, CURVATURE, CUBIC, DROOP, CLOCK, LEAK, IMAGE, DC, RAMP, BLOCKER, MIRROR, TERMS = range(13)
_REAL_TERMS = LEAK  # the columns before it are real
_COLUMNS = _REAL_TERMS + 2 * (TERMS + 1 - _REAL_TERMS)  # real numbers in a row of the fit, with its target
_ROW = -_REAL_TERMS // 2  # added to a complex term's number, it gives its row; two real ones share each row before
_PLACES = 24  # lanes of samples at a time, so that the columns stay in the nearest cache
_SINGLE_PLACES = 8 * _PLACES  # are summed in single precision
# Just enough to solve in single precision. With no carrier offset the leak and image are the receiver's DC and
# mirror over again; their larger ridge gives the receiver the benefit of the doubt.
RIDGE, TRANSMITTER_RIDGE, LEFT_OUT = 1e-6, 5e-5, 1e9
IN_BAND = 0.45  # cycles per sample; the filters remove a DC that lies further out


@compiled
def _empty_into(products: Floats, sums: Floats) -> None:
    for i in range(_COLUMNS):
        for j in range(i // 2, _COLUMNS // 2):
            pair = total(load(sums, i, j))
            products[i, 2 * j] += pair.real
            products[i, 2 * j + 1] += pair.imag
        for j in range(i):
            products[i, j] = products[j, i]
    sums[:] = 0


@compiled
def _products(
    ratio: Samples, ideal: Samples, dc: Samples, sums: Samples, sweeps: Sweeps, sampling: Sampling, parts: Floats
) -> Floats:
    """Return [column, column]: the sums of products of the real columns, over those parts of the up-chirps."""
    columns, partial = new_rows(_COLUMNS // 2, _PLACES), new_rows(_COLUMNS, _COLUMNS // 2)
    products, rise, pace = np.zeros((_COLUMNS, _COLUMNS)), 1 / sweeps.size / sampling.per_chip, 2 / sampling.length
    partial[:], done = 0, 0
    for k in range(len(parts)):
        low, high = sample_at(parts[k, 0], sampling), sample_at(parts[k, 1], sampling)
        start = frequency_at(sweeps, k, sampling.first + low / sampling.per_chip)
        for n in range(low, high if sweeps.direction[k] > 0 else low, LANES):
            at, kept = done % _PLACES, first_lanes(high - n)
            f, t = counting() * rise + (start + rise * (n - low)), counting() * pace + (n * pace - 1)
            level, leak, d = complex_of(1, f) * kept, conj(take(ideal, n)) * kept, take(dc, n) * kept
            store(columns, GAIN // 2, at, level)
            store(columns, CURVATURE // 2, at, level * (f * f))
            store(columns, DROOP // 2, at, level * t)
            store(columns, _ROW + LEAK, at, leak)
            store(columns, _ROW + IMAGE, at, leak * leak)
            store(columns, _ROW + DC, at, d)
            store(columns, _ROW + RAMP, at, d * t)
            store(columns, _ROW + BLOCKER, at, d * take(sums, n))
            store(columns, _ROW + MIRROR, at, d * d)
            store(columns, _ROW + TERMS, at, take(ratio, n) * kept)
            done += 1
            if done % _PLACES == 0:
                add_real_products(columns, _PLACES, partial)
                if done % _SINGLE_PLACES == 0:
                    _empty_into(products, partial)
    add_real_products(columns, done % _PLACES, partial)
    _empty_into(products, partial)
    return products


@compiled
def fit_terms(
    ratio: Samples, ideal: Samples, dc: Samples, sums: Samples, sweeps: Sweeps, capture: Capture, parts: Floats
) -> tuple[Complexes, Complexes, float]:
    """Return the terms, their covariance for white noise of unit power, and the power per sample that they leave.

    ratio: received / u. dc: d / u. sums: the running sum. parts: [sweep, (from, to)], the chips to use.
    """
    products = _products(ratio, ideal, dc, sums, sweeps, capture.sampling, parts)
    gram, moments = np.zeros((TERMS, TERMS), np.complex128), np.zeros(TERMS, np.complex128)
    for i in range(TERMS):
        for j in range(TERMS + 1):
            a, b = max(i, 2 * i - _REAL_TERMS), max(j, 2 * j - _REAL_TERMS)
            product = complex(products[a, b], products[a, b + 1] if j >= _REAL_TERMS else 0.0)
            if i >= _REAL_TERMS:
                product += complex(products[a + 1, b + 1] if j >= _REAL_TERMS else 0.0, -products[a + 1, b])
            if j < TERMS:
                gram[i, j] = product
            else:
                moments[i] = product
        unused = (i == CUBIC and not capture.cubic) or (i >= DC and abs(capture.dc_frequency) >= IN_BAND)
        gram[i, i] *= 1 + (LEFT_OUT if unused else TRANSMITTER_RIDGE if LEAK <= i <= IMAGE else RIDGE)
        gram[i, i] += 1e-9
    invert(gram)
    terms, left = np.zeros(TERMS, np.complex128), products[-2, -2] + products[-1, -1]
    for i in range(TERMS):
        for j in range(TERMS):
            terms[i] += gram[i, j] * moments[j]
        left -= (terms[i] * np.conj(moments[i])).real
    return terms, gram, left / products[GAIN, GAIN]
