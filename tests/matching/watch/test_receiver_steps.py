import numpy as np

from rffi_matching.watch.receiver_steps import fingerprints_stepped
from tests.matching.fleet import SIZE, bursts, joined


def test_a_step_that_all_devices_share_is_told_from_their_own_changes():
    def heard(day, shift=0.0):
        return joined(bursts(device, day, count=1, frames=True, shift=shift) for device in range(40))

    assert not any(fingerprints_stepped(heard(day), heard(day + 1)) for day in range(20))
    assert fingerprints_stepped(heard(0), heard(1, 0.1 * np.random.default_rng(0).standard_normal(2 * SIZE)))
