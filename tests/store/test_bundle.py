import hashlib
import json
import shutil

import pytest

from rffi_store.bundle import CHECKSUMS, FILES, MANIFEST, STARTERS, Bundle, BundleError, starter, write_bundle


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(starter("wifi").path, tmp_path / "7")


def test_a_copy_keeps_its_checksum_and_takes_its_folders_name(copy):
    bundle = Bundle.open(copy)
    assert (bundle.name, starter("wifi").name) == ("wifi/7", "wifi/starter")
    assert bundle.checksum == starter("wifi").checksum == hashlib.sha256((copy / CHECKSUMS).read_bytes()).hexdigest()


@pytest.mark.parametrize("name", FILES)
def test_one_changed_bit_is_refused_even_after_opening(copy, name):
    opened = Bundle.open(copy)
    content = bytearray((copy / name).read_bytes())
    content[len(content) // 2] ^= 1
    (copy / name).write_bytes(content)
    for attempt in (lambda: Bundle.open(copy), opened.files):
        with pytest.raises(BundleError, match=f"{name} does not match"):
            attempt()


@pytest.mark.parametrize("name", [*FILES, CHECKSUMS])
def test_a_missing_file_is_named(copy, name):
    (copy / name).unlink()
    with pytest.raises(BundleError, match=name):
        Bundle.open(copy)


def test_a_later_format_is_refused_by_name(tmp_path):
    files = starter("lora").files()
    files[MANIFEST] = json.dumps(json.loads(files[MANIFEST]) | {"format": 2}).encode()
    with pytest.raises(BundleError, match=r"cannot read the manifest .* format"):
        write_bundle(tmp_path / "1", files)


def test_the_starters_are_small_and_name_no_path():
    contents = [path.read_bytes() for path in STARTERS.glob("*/*")]
    assert sum(map(len, contents)) < 6e6
    assert not any(b"site-packages" in content for content in contents)
