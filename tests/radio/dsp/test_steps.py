import numpy as np
import pytest

from rffi_radio.dsp.steps import late_onset, sharpest_step

TIME, ONES = np.arange(200.0), np.ones(200)
NOISE = 0.01 * np.random.default_rng(0).standard_normal(200)


def step_in(values):
    return sharpest_step(values + NOISE, ONES, 1e-4, 0.02 * ONES, 0.02 * ONES, 2, 64)


@pytest.mark.parametrize(("at", "size"), [(20, 0.3), (101, -0.08), (190, 0.2)])
def test_a_step_is_found_on_a_slope(at, size):
    place, found = step_in(0.0002 * TIME + size * (at <= TIME))
    assert abs(place - at) <= 4 and found == pytest.approx(size, abs=0.03)


@pytest.mark.parametrize("smooth", [0 * TIME, 0.02 * TIME, np.exp(-TIME / 5), np.exp(-TIME / 40), np.sin(TIME / 50)])
def test_a_smooth_change_of_any_size_is_no_step(smooth):
    assert step_in(smooth) == (-1, 0)


def test_a_gate_has_an_onset_and_a_ramp_has_none():
    assert late_onset(np.abs((TIME >= 30) + NOISE), ONES, 1e-4) == 30
    assert late_onset(np.abs(np.minimum(TIME / 30, 1) + NOISE), ONES, 1e-4) == 0
