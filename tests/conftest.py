import os
from pathlib import Path

import pytest

os.environ["ORT_DISABLE_TELEMETRY"] = "1"


@pytest.fixture(scope="session")
def recordings():
    """The real captures, which are other people's and so not in this repository."""
    folder = Path(os.environ.get("RFFI_RECORDINGS", Path(__file__).parents[2] / "shared" / "recordings"))
    if not folder.is_dir():
        pytest.skip("no real recordings: set RFFI_RECORDINGS to their folder")
    return folder
