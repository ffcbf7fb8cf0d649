import pytest
import torch

from rffi_radio.front_end import FrontEndSpec
from rffi_radio.simulator.scene import usual_scene
from rffi_training.data.loading import simulated_table

torch.set_num_threads(1)


@pytest.fixture(scope="session")
def cache(tmp_path_factory):
    return tmp_path_factory.mktemp("data") / "cache"


@pytest.fixture(scope="session")
def fleet(cache):
    """Six Wi-Fi devices, three days, ten bursts."""
    return simulated_table([usual_scene("wifi", 7)], range(6), range(3), 10, FrontEndSpec(protocol="wifi"), cache)
