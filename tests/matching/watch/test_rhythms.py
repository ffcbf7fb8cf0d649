"""The tests over time that need no fingerprints."""

import numpy as np
import pytest

from rffi_matching.watch.cadence import Cadence
from rffi_matching.watch.other_radio import BAR, MOST_LENIENCY, bar_for
from rffi_matching.watch.receiver_steps import Step, Steps
from rffi_matching.watch.unjudged import Tally, unusual_run

HOUR_S = 3600


def run_in(spoiled, needs_habit=False):
    return unusual_run(spoiled, [0] * len(spoiled), Tally(len(spoiled), sum(spoiled)), 24, needs_habit)


def test_five_spoiled_packets_in_a_row_are_past_chance_and_four_are_not():
    """0.05 ** 4 is 6e-6, and 0.05 ** 5 is 3e-7."""
    assert [run_in([False] * 10 + [True] * count) for count in (4, 5)] == [0, 5]


@pytest.mark.parametrize("share", [0.1, 0.5])
def test_a_devices_usual_share_of_unsupported_frames_is_no_run_but_a_change_is(share):
    spoiled = (np.random.default_rng(0).random(300) < share).tolist()
    assert not any(run_in(spoiled[:count], needs_habit=True) for count in range(1, 300))
    assert run_in(spoiled + [True] * 30, needs_habit=True) >= 30


def test_a_sender_whose_days_arrive_whole_is_not_late_while_others_catch_up():
    cadence, day = Cadence(0, 0, 0), 24 * 100  # turns, with 100 hourly senders
    for hour in range(1, 24 * 8):
        cadence = cadence.heard(hour * HOUR_S, hour // 24 * day + hour % 24)
    assert cadence.patience_s(HOUR_S) == pytest.approx(6 * HOUR_S)
    assert [cadence.has_missed_turns(cadence.turn + days * day) for days in (1, 3)] == [False, True]


def steps_found(receiver_ppm, weather_ppm, paired):
    """Each is [hour]: how far the receiver moves, and the spread of the devices' own moves."""
    rng, steps, found = np.random.default_rng(1), Steps(), set()
    for hour, (moved, spread) in enumerate(zip(receiver_ppm, weather_ppm, strict=True), 1):
        for device in range(30):
            step = Step(moved + rng.normal(0, spread), moved + rng.normal(0, 0.01) if paired else None)
            if (jump := steps.add(str(device), hour * HOUR_S + device, step)) and not jump.slight:
                found.add(hour)
    return found


@pytest.mark.parametrize("paired", [True, False])
def test_a_step_is_the_receivers_unless_it_is_the_weather_or_its_habit(paired):
    calm = [0.1] * 21
    assert steps_found([0] * 20 + [0.6], calm, paired) == {21}
    assert steps_found([0] * 20 + [0.2], [*calm[1:], 1.2], paired) == set()
    assert steps_found(0.2 * np.sin(np.arange(21) / 4), [0.02] * 21, paired) == set()


def test_no_history_raises_the_bar_without_limit():
    assert [bar_for(peaks) for peaks in ([9, 9], [-3, -3, 9], [9] * 14)] == [BAR, BAR, BAR + MOST_LENIENCY]
