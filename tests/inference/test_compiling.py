import importlib

import numba

from rffi_inference.compiling import from_cache, pack_loaded_code
from rffi_radio.dsp.rotation import power_of

KERNEL = """
from rffi_radio.dsp.arrays import compiled

@compiled
def double(x):
    return 2 * x
"""


def test_a_kernel_is_compiled_elsewhere_and_only_loaded_here(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "doubling.py").write_text(KERNEL)
    double, results = importlib.import_module("doubling").double, []
    elsewhere = ["-c", f"import sys; sys.path.insert(0, {str(tmp_path)!r}); import doubling; doubling.double(1)"]
    from_cache(lambda: results.append(double(21)), elsewhere)
    assert (results, len(double.stats.cache_hits)) == ([42], 1)
    from_cache(lambda: results.append(double(0.5)), ["-c", "raise SystemExit(1)"])
    assert results == [42, 1]


def test_a_kernel_whose_code_is_packed_still_runs_and_can_be_called_by_a_new_one():
    assert power_of(3 + 4j) == 25
    pack_loaded_code()
    assert all(overload.library._shared_module is None for overload in power_of.overloads.values())
    assert numba.njit(lambda value: power_of(value) + 1)(3 + 4j) == power_of(3 + 4j) + 1 == 26
