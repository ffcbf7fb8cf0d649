"""The service, with its starter models and default settings, on real radios."""

import pytest

from benchmarks.trials import forgery, real
from rffi.throwaway import throwaway_service


@pytest.fixture(scope="module")
def client(recordings):
    with pytest.MonkeyPatch.context() as patch, throwaway_service() as service:
        patch.setenv("RFFI_RECORDINGS", str(recordings))
        yield service.wait()


def test_every_marked_burst_is_found_at_its_offset(client):
    found = dict(real.detection(client))
    assert all(figures["found"] >= 0.99 and figures["unmarked"] <= 0.01 for figures in found.values())
    assert found["lora-boards"]["cfo_error_hz"] < 10
    assert max(found["wifi-router"]["cfo_error_hz"], found["wifi-phones"]["cfo_error_hz"]) < 1000


def test_boards_enrolled_by_cable_are_named_over_the_air(client):
    figures = dict(real.boards(client))["boards"]
    assert figures["rank1"] >= 0.99 and figures["genuine"] >= 0.83 and figures["strangers"] <= 0.02
    assert figures["forced"] == 0


def test_a_retuned_board_does_not_pass_however_weak_its_signal(client):
    for title, passed in forgery.real_forgery(client, packets=24, fused=[1]):
        assert title.endswith("genuine") or max(passed.values()) <= 0.1, title


def test_the_router_and_the_node_are_accepted_later(client):
    figures = dict(real.others(client))
    assert figures["router"]["genuine"] >= 0.9 and figures["router"]["strangers"] == 0
    assert figures["SF7 node"]["genuine"] >= 0.9
