import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from rffi_store.bundle import MANIFEST, BundleError, starter
from rffi_store.store import ModelStore


def test_racing_seeds_publish_each_starter_once(tmp_path):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda _: ModelStore(tmp_path).seed(), range(6)))
    store = ModelStore(tmp_path)
    assert store.names() == ["wifi/1", "lora/1"]
    assert store.open("lora/1").checksum == starter("lora").checksum
    assert sorted(path.name for path in tmp_path.iterdir()) == ["lora", "wifi"]


def test_racing_publishers_get_a_number_each_in_numeric_order(tmp_path):
    store, files = ModelStore(tmp_path), starter("lora").files()
    with ThreadPoolExecutor(6) as pool:
        names = set(pool.map(lambda _: store.publish(files).name, range(11)))
    assert store.names() == [f"lora/{number}" for number in range(1, 12)]
    assert names == set(store.names())


def test_seeding_leaves_a_protocol_that_has_a_model(tmp_path):
    store = ModelStore(tmp_path)
    store.publish(starter("wifi").files()).path.rename(tmp_path / "wifi" / "4")
    store.seed()
    assert store.names() == ["wifi/4", "lora/1"]


def test_a_failed_publication_leaves_nothing(tmp_path):
    with pytest.raises(BundleError):
        ModelStore(tmp_path).publish(starter("wifi").files() | {MANIFEST: b"{}"})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["wifi/2", "wifi", "../models/wifi/1", "wifi/1/.", ""])
def test_only_listed_names_open(tmp_path, name):
    store = ModelStore(tmp_path / "models")
    store.seed()
    with pytest.raises(BundleError, match="the store holds wifi/1, lora/1"):
        store.open(name)


def test_a_bundle_filed_under_the_wrong_protocol_is_refused(tmp_path):
    shutil.copytree(starter("lora").path, tmp_path / "wifi" / "1")
    with pytest.raises(BundleError, match="holds a lora model"):
        ModelStore(tmp_path).open("wifi/1")
