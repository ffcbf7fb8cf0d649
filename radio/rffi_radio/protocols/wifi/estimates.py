"""Estimates with honest errors, and the conditions that they were made in, for both parts of a burst.

An error is the root mean square of the complex difference from the true value.
"""

import numpy as np

from rffi_radio.dsp.arrays import Complexes, Floats, Samples, compiled
from rffi_radio.dsp.rotation import power_of

CAP = 4  # an error is at most this many times what a poor radio shows
RECEIVER_IMAGE = 0.015  # -36 dB, as in the USRP that recorded the real router
CHANNEL_CONDITIONS = 4


@compiled
def regress(normal: Complexes, sizes: Floats, noise: float) -> tuple[Complexes, Floats]:
    """Return the posterior means and variances of coefficients that are expected to have these `sizes`.

    normal: [A^H A | A^H y], with any rows below it ignored. noise: the variance of y.
    """
    count = len(sizes)
    inverse = np.empty((count, count), np.complex128)
    for i in range(count):
        for j in range(count):
            inverse[i, j] = normal[i, j] * (sizes[i] * sizes[j] / noise) + (i == j)
    for pivot in range(count):  # Gauss-Jordan, in place
        scale, inverse[pivot, pivot] = 1 / inverse[pivot, pivot].real, 1
        for column in range(count):
            inverse[pivot, column] *= scale
        for row in range(count):
            if row != pivot:
                factor, inverse[row, pivot] = inverse[row, pivot], 0
                for column in range(count):
                    inverse[row, column] -= factor * inverse[pivot, column]
    means, variances = np.zeros(count, np.complex128), np.empty(count)
    for i in range(count):
        variances[i] = inverse[i, i].real * sizes[i] ** 2
        for j in range(count):
            means[i] += inverse[i, j] * normal[j, count] * (sizes[i] * sizes[j] / noise)
    return means, variances


@compiled
def capped(value: complex, error: float, size: float) -> tuple[complex, float]:
    """A value that the burst can hardly show is scaled down with its error, so that the error stays true."""
    scale = min(1.0, CAP * size / error)
    return value * scale, error * scale


@compiled
def unshrunk(mean: complex, variance: float, size: float) -> tuple[complex, float]:
    """Take a coefficient's own prior back out of its posterior; return the unbiased value and its error.

    Left in, it would draw a noisy burst's value toward zero, which looks like a change of radio.
    """
    shown = max(1 - variance / size**2, 1e-6)
    return capped(mean / shown, np.sqrt(max(variance, 1e-14) / shown), size)


@compiled
def describe_channel(response: Samples, subcarriers: Floats, at_dc: complex, out: Floats) -> None:
    """Write how deep the channel's fades are, on average and at worst; its tilt; and its strength at 0 Hz.

    Each is in units of 10 dB, and only the magnitude counts. Tones where `response` is zero are unused.
    """
    count = total = logs = tilt = 0.0
    weakest = np.inf
    for k in range(len(response)):
        power = power_of(response[k])
        if power > 0 and subcarriers[k] != 0:
            level = np.log10(power)
            count, total, weakest = count + 1, total + power, min(weakest, level)
            logs, tilt = logs + level, tilt + level * subcarriers[k] / 13
    count = max(count, 1)
    mean = np.log10(total / count + 1e-30)
    for i, value in enumerate((mean - logs / count, mean - weakest, tilt / count, np.log10(power_of(at_dc)) - mean)):
        out[i] = min(3.0, max(-3.0, value))


@compiled
def separation(frequency: float, samples: float) -> float:
    """How far the leak can be told from the receiver's DC, `frequency` cycles per sample away: from 0 to 1.

    It is 1 from a third of a cycle on, so that it says no more about the carrier offset than it must.
    """
    return min(1.0, (3 * frequency * samples) ** 2)
