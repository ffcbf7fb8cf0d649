import numpy as np

from rffi_matching.watch.schedule import off_schedule


def off(hours, passed_over=()):
    left_out = np.zeros(len(hours), int)
    left_out[: len(passed_over)] = passed_over
    return np.array(hours)[off_schedule(3600.0 * np.array(hours), left_out)].tolist()


def test_only_packets_between_the_owners_are_off_schedule():
    assert off([*range(8), 7.5, 8, 8.5, 9, 11, 11.2, 11.21, 12]) == [7.5, 8.5, 11.2, 11.21]
    assert off([0, 1, 1.5, 2]) == []


def test_packets_that_a_track_has_dropped_do_not_stretch_the_period():
    assert off([0, 30, 50, 90, *range(100, 132)], [0, 29, 19, 39, 9]) == []


def test_a_restart_moves_the_schedule():
    assert off([*range(10), *(hour + 0.25 for hour in range(10, 20))]) == [10.25]
