import numpy as np
import pytest

from rffi_radio.dsp.fourier import fft, twiddles
from rffi_radio.dsp.gram import add_products, invert


@pytest.mark.parametrize("size", [16, 32, 64, 128, 4096])
def test_the_transform_is_numpys(size):
    samples = np.random.default_rng(0).standard_normal(2 * size, np.float32).view(np.complex64)
    assert fft(samples, twiddles(size)) == pytest.approx(np.fft.fft(samples), abs=1e-3)


def test_products_add_up_over_blocks_of_rows():
    columns, products = np.random.default_rng(0).standard_normal((12, 50), np.float32), np.zeros((12, 12))
    add_products(columns, 50, products)
    add_products(columns, 7, products)
    assert products == pytest.approx(columns @ columns.T + columns[:, :7] @ columns[:, :7].T, abs=1e-4)


def test_a_gram_matrix_is_inverted_in_place():
    columns = np.random.default_rng(0).standard_normal((5, 40)).view(complex)
    gram = columns @ columns.conj().T
    expected = np.linalg.inv(gram)
    invert(gram)
    assert gram == pytest.approx(expected)
