import numpy as np
import pytest

from rffi_matching.enrolment.admission import (
    EnrolmentConflict,
    check_not_anothers,
    check_not_refused,
    check_one_transmitter,
    check_same_radio,
)
from rffi_matching.enrolment.likeness import Likeness
from rffi_matching.enrolment.replacement import Earlier, enrolments_to_retire
from rffi_matching.grouping import STRAY, group_bursts
from rffi_matching.templates import Context
from tests.matching.fleet import CALIBRATION, HERE, THERE, VARIATION, bursts, gallery, joined, made, template

SCALED = Context("here", "preamble at 2 kHz")
HEADER = Context("here", "header at 1 kHz")


@pytest.mark.parametrize("second", [bursts(1, count=8), bursts(1, count=8, ppm=0), bursts(0, count=8, ppm=2)])
def test_a_second_transmitter_is_a_conflict_that_lists_the_groups(second):
    capture = joined([second, bursts(0)])
    groups = group_bursts(VARIATION, capture)
    assert groups.tolist() == [1] * 8 + [0] * 30
    with pytest.raises(EnrolmentConflict) as caught:
        check_one_transmitter(capture, groups)
    assert [group["bursts"] for group in caught.value.details["groups"]] == [30, 8]


@pytest.mark.parametrize("count", [30, 2000])
def test_a_stray_is_dropped(count):
    capture = joined([bursts(0, count=count), bursts(1, count=1), bursts(2, count=1, ppm=0)])
    groups = group_bursts(VARIATION, capture)
    assert groups.tolist() == [0] * count + [STRAY] * 2
    check_one_transmitter(capture, groups)


def test_a_radio_that_warms_up_stays_one_group():
    cold = np.linspace(1, 0, 200)
    assert not group_bursts(VARIATION, bursts(0, count=200, ppm=0.3 * cold, shift=2 * cold[:, None])).any()


def conflict(check, fleet, context, name, fingerprints):
    try:
        check(Likeness(fleet, {}, context), name, fingerprints)
    except EnrolmentConflict as error:
        return error.kind
    return None


def test_another_devices_radio_is_a_conflict():
    assert conflict(check_not_anothers, gallery(), HERE, "new", bursts(3, day=1)) == "matches_another_device"
    assert conflict(check_not_anothers, gallery(), HERE, "d3", bursts(3, day=1)) is None
    assert conflict(check_not_anothers, gallery(), HERE, "new", bursts(40, day=1)) is None


@pytest.mark.parametrize("context", [HERE, THERE])
@pytest.mark.parametrize("ppm", [9, 50], ids=["retuned to the device", "at its own offset"])
def test_only_a_devices_own_radio_joins_it(context, ppm):
    assert conflict(check_same_radio, gallery(), context, "d3", bursts(40, ppm=ppm)) == "differs_from_earlier"
    assert conflict(check_same_radio, gallery(), context, "d3", bursts(3, day=1)) is None


def test_the_offset_does_not_make_up_for_weak_bursts():
    kinds = {
        conflict(check_same_radio, gallery(), HERE, "d3", bursts(n, count=1, snr_db=-4, ppm=9)) for n in range(20, 40)
    }
    assert kinds == {"not_comparable", "differs_from_earlier"}


def test_nothing_joins_under_a_setting_that_cannot_be_compared():
    assert conflict(check_same_radio, gallery(), HEADER, "d3", bursts(3, day=1)) == "not_comparable"


@pytest.mark.parametrize("context", [HERE, THERE, SCALED])
@pytest.mark.parametrize("ppm", [9, 15, -200])
def test_a_refused_radio_is_known_wherever_it_is_tuned(context, ppm):
    replaced = made("d5", HERE, bursts(41), retired=True)
    fleet = gallery(30, [replaced], revoked={"d3"})
    kinds = [conflict(check_not_refused, fleet, context, "new", [bursts(n, day=1, ppm=ppm)]) for n in (3, 41, 40)]
    assert kinds == ["matches_another_device", "matches_another_device", None]


def test_a_revoked_radio_cannot_creep_back_in_weak_bursts():
    weak = bursts(3, day=1, count=200, snr_db=-4, ppm=77)
    fleet, kept = gallery(revoked={"d3"}), []
    for burst in weak:
        if conflict(check_not_refused, fleet, THERE, "new", [burst]) is None:
            kept.append(burst)
            fleet = gallery(extra=[made("new", THERE, joined(kept))], revoked={"d3"})
    margins = Likeness(fleet, {}, THERE).suspect_margins
    assert len(kept) > 1 and margins(joined(kept).mean(), fleet.templates[3:4]) < 1
    assert margins(weak.mean(), fleet.templates[3:4]) > 5


def test_a_pending_look_alike_of_a_revoked_radio_grows_only_if_it_was_forced_in():
    first, more = (bursts(3, day=1, count=count, shift=0.3) for count in (5, 6))
    likeness = Likeness(gallery(extra=[made("new", HERE, first)], revoked={"d3"}), {}, HERE)
    check_not_refused(likeness, "new", [more], forced=[first])
    with pytest.raises(EnrolmentConflict, match="revoked radio of d3"):
        check_not_refused(likeness, "new", [more])


def test_a_pending_template_collects_weak_bursts_but_not_a_strangers():
    fleet = gallery(extra=[template(11, count=2, snr_db=5)])
    assert conflict(check_same_radio, fleet, HERE, "d11", bursts(11, count=1, snr_db=0)) is None
    assert conflict(check_same_radio, fleet, HERE, "d11", bursts(40, ppm=33)) == "differs_from_earlier"


def test_a_pending_template_is_no_way_into_an_active_device():
    weak = bursts(40, count=2000, snr_db=-4, ppm=9)
    fleet = gallery(extra=[made("d3", THERE, weak[:600])])
    assert conflict(check_same_radio, fleet, THERE, "d3", weak[600:660]) == "differs_from_earlier"


def test_many_weak_bursts_of_a_stranger_do_not_take_over_a_pending_device():
    fleet = gallery(extra=[template(11, count=5, snr_db=5)])
    forgers = [bursts(forger, count=100, snr_db=0, ppm=33) for forger in range(100, 160)]
    assert sum(conflict(check_same_radio, fleet, HERE, "d11", own) is None for own in forgers) <= 3
    assert conflict(check_same_radio, fleet, HERE, "d11", bursts(11, count=100, snr_db=0)) is None


def test_replacing_retires_the_old_radio_even_if_the_new_one_got_in_unforced():
    new = bursts(40)
    earlier = [Earlier("old", HERE, bursts(3), False, False), Earlier("new", THERE, new, False, True)]
    assert enrolments_to_retire(CALIBRATION, {}, THERE, new, earlier, force=False) == {"old"}
