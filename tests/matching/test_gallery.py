import numpy as np
import pytest

from rffi_matching.check import check_gallery
from rffi_matching.drift import OffsetTracker
from rffi_matching.fusion import match_together
from rffi_matching.gallery import Gallery
from rffi_matching.templates import Context
from tests.matching.fleet import (
    CALIBRATION,
    CARRIER_HZ,
    HERE,
    SIZE,
    THERE,
    accepted,
    bursts,
    gallery,
    joined,
    made,
    named,
    reasons,
    template,
)


@pytest.mark.parametrize("devices", [1, 10])
def test_a_device_is_accepted_on_another_day_and_a_stranger_is_not(devices):
    enrolled = gallery(devices)
    assert named(enrolled.match(HERE, bursts(0, day=1))) == {"d0"}
    assert reasons(enrolled.match(HERE, bursts(15))) == {"unknown_transmitter"}


def test_a_stranger_on_a_devices_own_offset_is_refused():
    matches = gallery().match(HERE, joined([bursts(stranger, ppm=9) for stranger in range(20, 60)]))
    assert named(matches) == {None}
    assert max(match.confidence for match in matches) < 0.5


def test_the_chosen_share_of_strangers_bounds_those_accepted():
    def passing(rate):
        noisy = Gallery(CALIBRATION, [template(d, ppm=0) for d in range(30)], stranger_accept_rate=rate)
        strangers = joined([bursts(d, count=1, snr_db=12, ppm=0) for d in range(100, 3100)])
        return np.mean([match.decision == "accept" for match in noisy.match(HERE, strangers)])

    assert passing(0.01) < 0.02 < passing(0.2) < 0.4


def test_the_order_of_enrolment_changes_nothing():
    forwards, backwards = (Gallery(CALIBRATION, map(template, order)) for order in (range(6), range(5, -1, -1)))
    assert forwards.match(HERE, bursts(3, day=1)) == backwards.match(HERE, bursts(3, day=1))


def test_an_empty_gallery_rejects_and_another_setting_is_not_comparable():
    assert reasons(gallery(0).match(HERE, bursts(0))) == {"unknown_transmitter"}
    assert reasons(gallery().match(Context("here", "header at 1 kHz"), bursts(0))) == {"not_comparable"}
    assert reasons(gallery().match(THERE, bursts(0))) == {"not_comparable"}


def test_pending_and_revoked_devices_are_never_accepted():
    enrolled = gallery(3, [template(3, count=14), template(4, count=15)], revoked={"d1"})
    assert reasons(enrolled.match(HERE, bursts(1))) == reasons(enrolled.match(HERE, bursts(1), "d1")) == {"revoked"}
    assert {match.decision for match in enrolled.match(HERE, bursts(3))} == {"inconclusive"}
    assert named(enrolled.match(HERE, bursts(4))) == {"d4"}


def test_a_claim_is_checked_against_that_device_alone():
    enrolled = gallery()
    assert named(enrolled.match(HERE, bursts(2, day=1), "d2")) == {"d2"}
    for claim in ("d7", "nobody"):
        assert reasons(enrolled.match(HERE, bursts(2), claim)) == {"claim_mismatch"}
    candidates = [candidate["device_id"] for candidate in enrolled.match(HERE, bursts(2), "d7")[0].candidates]
    assert candidates[0] == "d2" and "d7" in candidates


def test_twins_are_ambiguous_and_the_check_lists_them():
    enrolled = gallery(12, [made("twin", HERE, bursts(0, count=31))])
    assert reasons(enrolled.match(HERE, bursts(0, day=1))) == {"ambiguous"}
    (check,) = check_gallery(enrolled).contexts
    assert {(pair.device_id, pair.passes_as) for pair in check.look_alikes} == {("d0", "twin"), ("twin", "d0")}
    assert check.strangers_accepted == pytest.approx(2 / 13, abs=0.01)
    assert "Too little data" in check_gallery(gallery(3)).contexts[0].notes[0]


def test_a_burst_too_noisy_to_judge_is_inconclusive_and_several_are_not():
    enrolled, noisy = gallery(), bursts(4, day=1, count=40, snr_db=0)
    assert "low_snr" in reasons(enrolled.match(HERE, noisy)) <= {"low_snr", "unknown_transmitter"}
    assert match_together(enrolled, HERE, noisy).device_id == "d4"


def test_repeating_a_clean_burst_adds_next_to_no_evidence():
    one = bursts(4, day=1, count=1, snr_db=40)
    (alone,), together = gallery().match(HERE, one), match_together(gallery(), HERE, joined([one] * 50))
    assert together.candidates[0]["score"] == pytest.approx(alone.candidates[0]["score"], abs=0.1)


@pytest.mark.parametrize("intruder", [bursts(5, count=1), bursts(33, count=1, ppm=12)])
def test_one_foreign_burst_spoils_a_fused_verdict(intruder):
    assert match_together(gallery(), HERE, joined([bursts(4), intruder])).reason == "mixed_transmitters"
    assert match_together(gallery(), HERE, joined([bursts(4), intruder]), "nobody").reason == "claim_mismatch"


def test_a_long_body_hides_no_stranger_when_scores_against_are_flattened():
    weights = CALIBRATION.weights.model_copy(update={"knee_against": 0.5})
    enrolled, own = Gallery(CALIBRATION.model_copy(update={"weights": weights}), [template(4)]), bursts(4, 1, 200, 18)
    assert match_together(enrolled, HERE, own, "d4").device_id == "d4"
    bodies = [joined([own, bursts(forger, count=1, snr_db=18, ppm=12)]) for forger in range(100, 140)]
    assert accepted([match_together(enrolled, HERE, body, "d4") for body in bodies]) <= 0.05


@pytest.mark.parametrize("devices", [1, 2, 30])
@pytest.mark.parametrize("snr_db", [25, 15, 10, 5, 0])
def test_a_forger_on_the_right_offset_gains_nothing_from_a_weak_signal(devices, snr_db):
    forgers = joined([bursts(d, count=1, snr_db=snr_db, ppm=0) for d in range(100, 700)])
    assert accepted(gallery(devices).match(HERE, forgers, "d0")) <= 0.05
    assert accepted(gallery(devices).match(HERE, forgers)) <= 0.05


def test_a_burst_that_shows_nothing_but_its_offset_is_low_snr():
    matches = gallery().match(HERE, bursts(3, day=1, snr_db=-4), "d3")
    assert reasons(matches) == {"low_snr"}
    assert max(match.confidence for match in matches) < 0.95


def test_a_waveform_with_no_flaws_does_not_pass_for_a_device_with_few():
    ideal = bursts(0, day=1, shift=0.12)
    knowing = CALIBRATION.with_flawless({HERE.setting: ideal.mean().values[0]})
    assert accepted(gallery(1).match(HERE, ideal, "d0")) == 1
    assert accepted(Gallery(knowing, [template(0)]).match(HERE, ideal, "d0")) == 0
    assert accepted(Gallery(knowing, [template(1)]).match(HERE, bursts(1, day=1), "d1")) == 1


def test_a_noisy_template_is_pending_until_its_bursts_average_the_noise_away():
    noisy, patient = template(0, snr_db=6), template(0, snr_db=6, count=90)
    assert "30 bursts at 6 dB are too noisy" in noisy.pending_reason and not patient.pending
    assert reasons(Gallery(CALIBRATION, [noisy]).match(HERE, bursts(0, day=1), "d0")) == {"not_comparable"}


@pytest.mark.parametrize("forged", [1, 20])
def test_a_strong_burst_does_not_vouch_for_weak_ones(forged):
    enrolled, own = gallery(), bursts(4, count=3, snr_db=35)
    bodies = [joined([own, bursts(forger, count=forged, snr_db=0, ppm=12)]) for forger in range(100, 300)]
    assert accepted([match_together(enrolled, HERE, body, "d4") for body in bodies]) <= 0.05


def test_one_burst_does_not_vouch_for_another_as_weak():
    enrolled, own = gallery(), bursts(4, day=1, count=400, snr_db=8)
    forged = joined([bursts(d, count=1, snr_db=8, ppm=12) for d in range(100, 500)])
    assert (
        accepted([match_together(enrolled, HERE, pair, "d4") for pair in map(joined, zip(own, forged, strict=True))])
        <= 0.05
    )


def test_with_a_claim_the_confidence_is_in_the_claimed_device():
    crowd = gallery(2000)
    assert min(match.confidence for match in crowd.match(HERE, bursts(2, day=1), "d2")) > 0.95
    assert max(match.confidence for match in crowd.match(HERE, bursts(2, day=1), "d7")) < 0.01
    assert {match.confidence for match in crowd.match(HERE, bursts(2, day=1), "nobody")} == {0}


def test_a_replaced_radio_is_refused_even_on_its_successors_offset():
    old = made("d0", HERE, bursts(50), retired=True)
    enrolled = gallery(3, [old])
    assert named(enrolled.match(HERE, bursts(0, day=1), "d0")) == {"d0"}
    for claim in (None, "d0"):
        for ppm in (None, 0):
            assert reasons(enrolled.match(HERE, bursts(50, day=1, ppm=ppm), claim)) == {"revoked"}


@pytest.mark.parametrize("context", [THERE, Context("here", "header at 1 kHz")])
@pytest.mark.parametrize("count", [1, 30])
def test_one_device_in_a_new_context_leaves_the_rest_not_comparable(context, count):
    enrolled = gallery(10, [template(0, context, count=count)])
    assert reasons(enrolled.match(context, bursts(5, day=1))) == {"not_comparable"}


def test_a_receiver_with_a_fleet_of_its_own_rejects_only_what_resembles_no_other_receivers():
    enrolled = gallery(10, [template(device, THERE) for device in range(10, 15)])
    assert reasons(enrolled.match(THERE, bursts(5, day=1, shift=0.1))) == {"not_comparable"}
    assert reasons(enrolled.match(THERE, bursts(77))) == {"unknown_transmitter"}


def test_a_device_that_hops_is_compared_in_ppm():
    (match,) = gallery().match(HERE, bursts(9, count=1, carrier_hz=1.1 * CARRIER_HZ))
    assert match.device_id == "d9" and abs(match.cfo_drift_hz) < 20


def test_enrolling_a_second_state_widens_the_template():
    cold = bursts(0, day=1, shift=0.8)
    both = made("d0", HERE, bursts(0), cold)
    others = [template(device) for device in range(1, 30)]
    assert named(Gallery(CALIBRATION, [template(0), *others]).match(HERE, cold)) == {None}
    widened = Gallery(CALIBRATION, [both, *others])
    assert named(widened.match(HERE, joined([cold, bursts(0, day=2)]))) == {"d0"}
    assert both.days == 2


def test_three_shared_devices_carry_the_gallery_to_a_new_receiver():
    def heard(device, day=0):
        return bursts(device, day, ppm=3 * device + 1.7, shift=0.6)

    shared = [made(f"d{device}", THERE, heard(device)) for device in range(3)]
    assert named(gallery(10, shared[:2]).match(THERE, heard(8, 1))) == {None}
    assert named(gallery(10, shared).match(THERE, heard(8, 1))) == {"d8"}
    assert reasons(gallery(10, shared[:2]).match(THERE, heard(8, 1), "d8")) == {"not_comparable"}


def test_a_reference_device_gives_the_receivers_drift():
    tracker, drifted = OffsetTracker(), bursts(2, day=1, ppm=6 + 1.5)
    matches = gallery(references={"d2"}).match(HERE, drifted)
    reported = [tracker.observe("here", match.reference_offset) for match in matches]
    assert reported[:6] == [None] * 6 and reported[6] == pytest.approx(1.5, abs=0.01)
    assert {match.reference_offset for match in gallery(references={"d2"}).match(HERE, bursts(3))} == {None}
    (corrected,) = gallery(receiver_offsets={"here": reported[6]}).match(HERE, bursts(5, count=1, ppm=15 + 1.5))
    assert abs(corrected.cfo_drift_hz) < 20
    assert drifted.without_drift(1.5, CARRIER_HZ).cfo_hz == pytest.approx(6000, abs=15)


def test_a_fingerprint_that_is_not_a_number_is_not_accepted():
    broken = bursts(0, count=1)
    broken.values[0, 0] = np.nan
    assert gallery().match(HERE, broken)[0].decision == "inconclusive"
    assert gallery().match(HERE, broken, "d0")[0].decision == "inconclusive"


def test_a_claim_meets_its_rivals_however_many_sessions_it_has():
    near = made("near", HERE, *(bursts(0, day, shift=0.25) for day in range(4)))
    candidates = gallery(30, [near]).match(HERE, bursts(0, day=5), "near")[0].candidates
    assert [candidate["device_id"] for candidate in candidates[:2]] == ["d0", "near"]


def test_one_odd_device_does_not_let_strangers_in():
    strangers = joined([bursts(d, count=1, snr_db=12) for d in range(100, 2100)])
    plain, odd = (
        np.mean([match.decision == "accept" for match in gallery(30, extra).match(HERE, strangers)])
        for extra in ([], [template(31, shift=300)])
    )
    assert odd < plain + 0.005


def test_strangers_do_not_pass_for_a_reference():
    strangers = joined([bursts(d, count=1, snr_db=15, ppm=7) for d in range(100, 1100)])
    matches = gallery(3, references={"d2"}).match(HERE, strangers)
    assert np.mean([match.reference_offset is not None for match in matches]) < 0.01


def test_a_flawless_preamble_cannot_hide_behind_a_flawed_frame():
    forged = bursts(0, day=1, frames=True)
    flawless = np.r_[forged.mean().values[0, :SIZE], np.zeros(SIZE)]  # this device's preamble happens to have no flaws
    calibration = CALIBRATION.with_flawless({HERE.setting: flawless})
    assert accepted(gallery(3).match(HERE, forged)) > 0.9
    assert accepted(Gallery(calibration, list(map(template, range(3)))).match(HERE, forged)) <= 0.1


def test_a_revoked_radio_that_retunes_does_not_pass_as_its_look_alike():
    twin = made("twin", HERE, bursts(0, ppm=40, shift=0.25))
    retuned = bursts(0, day=1, ppm=40)
    assert accepted(Gallery(CALIBRATION, [*map(template, range(1, 5)), twin]).match(HERE, retuned, "twin")) > 0.5
    assert accepted(gallery(5, [twin], revoked={"d0"}).match(HERE, retuned, "twin")) <= 0.1


def test_a_revoked_radio_is_reported_though_it_changes_frequency():
    hopping = joined([bursts(4), bursts(4, count=5, ppm=33)])
    assert match_together(gallery(revoked={"d4"}), HERE, hopping, "d4").reason == "revoked"
