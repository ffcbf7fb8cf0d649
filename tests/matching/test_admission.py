import numpy as np
import pytest

from rffi_matching.admission import EnrolmentConflict, check_identity, check_one_transmitter
from rffi_matching.grouping import STRAY, group_bursts
from tests.matching.fleet import HERE, VARIATION, bursts, gallery


@pytest.mark.parametrize("second", [bursts(1, count=8), bursts(1, count=8, ppm=0), bursts(0, count=8, ppm=2)])
def test_a_second_transmitter_is_a_conflict_that_lists_the_groups(second):
    capture = np.concatenate([second, bursts(0)])
    groups = group_bursts(VARIATION, capture)
    assert groups.tolist() == [1] * 8 + [0] * 30
    with pytest.raises(EnrolmentConflict) as caught:
        check_one_transmitter(capture, groups)
    assert [group["bursts"] for group in caught.value.details["groups"]] == [30, 8]


@pytest.mark.parametrize("count", [30, 2000])
def test_a_stray_is_dropped(count):
    capture = np.concatenate([bursts(0, count=count), bursts(1, count=1), bursts(2, count=1, ppm=0)])
    groups = group_bursts(VARIATION, capture)
    assert groups.tolist() == [0] * count + [STRAY] * 2
    check_one_transmitter(capture, groups)


def test_a_radio_that_warms_up_stays_one_group():
    cold = np.linspace(1, 0, 200)
    assert not group_bursts(VARIATION, bursts(0, count=200, ppm=0.3 * cold, shift=2 * cold[:, None])).any()


@pytest.mark.parametrize(
    ("name", "device", "kind"), [("new", 3, "matches_another_device"), ("d3", 40, "differs_from_earlier")]
)
def test_the_wrong_radio_is_a_conflict(name, device, kind):
    with pytest.raises(EnrolmentConflict) as caught:
        check_identity(gallery(), HERE, name, bursts(device, day=1))
    assert caught.value.kind == kind
    check_identity(gallery(), HERE, f"d{device}", bursts(device, day=1))
