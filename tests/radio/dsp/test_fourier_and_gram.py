import numpy as np
import pytest

from rffi_radio.dsp.fourier import fft, place_of, transform_lanes, twiddles
from rffi_radio.dsp.gram import add_complex_products, add_real_products, invert
from rffi_radio.dsp.lanes import LANES, across_lanes
from rffi_radio.dsp.resampling import interpolate, low_pass


@pytest.mark.parametrize("size", [16, 32, 64, 128, 4096])
def test_the_transform_is_numpys(size):
    samples = np.random.default_rng(0).standard_normal(2 * size, np.float32).view(np.complex64)
    assert fft(samples, twiddles(size)) == pytest.approx(np.fft.fft(samples), abs=1e-3)


@pytest.mark.parametrize("size", [2, 64, 128])
def test_each_lane_is_transformed_by_itself(size):
    signals = np.random.default_rng(0).standard_normal((20, 2 * size), np.float32).view(np.complex64)
    rows = across_lanes(signals)
    transform_lanes(rows, 1, twiddles(size))
    spectra = (rows[1, :, :LANES] + 1j * rows[1, :, LANES:])[[place_of(k, size) for k in range(size)]].T
    assert spectra[:4] == pytest.approx(np.fft.fft(signals[LANES:]), abs=1e-4)
    assert not spectra[4:].any()


def test_products_add_up_over_blocks_of_rows():
    rows = np.random.default_rng(0).standard_normal((6, 5, 2 * LANES), np.float32)
    real, complex_ = np.zeros((12, 6, 2 * LANES), np.float32), np.zeros((6, 8, 2 * LANES), np.float32)
    for _ in range(2):
        add_real_products(rows, 5, real)
        add_complex_products(rows, 0, 6, complex_)
    columns = rows.reshape(6, 5, 2, LANES).swapaxes(1, 2).reshape(12, -1)
    assert np.triu(real.reshape(12, 12, LANES).sum(2)) == pytest.approx(np.triu(2 * columns @ columns.T), abs=1e-3)
    columns, found = columns[::2] + 1j * columns[1::2], complex_.reshape(6, 8, 2, LANES).sum(3)[:, :6] @ [1, 1j]
    assert np.triu(found) == pytest.approx(np.triu(2 * columns.conj() @ columns.T), abs=1e-3)


@pytest.mark.parametrize(
    ("first", "step", "count"), [(-30.4, 1.00003, 700), (3.0, 8.0, 90), (550.7, 0.37, 301), (5, 1, 0)]
)
def test_interpolation_is_the_sum_of_samples_times_taps(first, step, count):
    samples = np.random.default_rng(0).standard_normal(1200, np.float32).view(np.complex64)
    taps = low_pass(0.5 / max(1, step), 2.5 * max(1, step))
    whole, fraction = np.divmod(first + step * np.arange(count), 1)
    near = np.pad(samples, 200)[200 + whole.astype(int)[:, None] + np.arange(taps.shape[1]) + 1 - taps.shape[1] // 2]
    expected = (near * taps[np.rint(fraction * (len(taps) - 1)).astype(int)]).sum(1)
    assert interpolate(samples, taps, float(first), float(step), count) == pytest.approx(expected, abs=1e-5)
    assert not interpolate(samples, taps, np.nan, float(step), count).any()


def test_a_gram_matrix_is_inverted_in_place():
    columns = np.random.default_rng(0).standard_normal((5, 40)).view(complex)
    gram = columns @ columns.conj().T
    expected = np.linalg.inv(gram)
    invert(gram)
    assert gram == pytest.approx(expected)
