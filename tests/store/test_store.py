import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from rffi_store.bundle import MANIFEST, BundleError, starter
from rffi_store.store import ModelStore


def test_racing_publishers_get_a_number_each_in_numeric_order(tmp_path):
    store, files = ModelStore(tmp_path), starter("lora").files()
    with ThreadPoolExecutor(6) as pool:
        names = set(pool.map(lambda _: store.publish(files).name, range(11)))
    assert store.names() == [f"lora/{number}" for number in range(1, 12)]
    assert names == set(store.names())


def test_a_failed_publication_leaves_nothing(tmp_path):
    with pytest.raises(BundleError):
        ModelStore(tmp_path).publish(starter("wifi").files() | {MANIFEST: b"{}"})
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["wifi/2", "wifi", "../models/wifi/1", "wifi/1/.", ""])
def test_only_listed_names_open(tmp_path, name):
    store = ModelStore(tmp_path / "models")
    for protocol in ("wifi", "lora"):
        store.publish(starter(protocol).files())
    with pytest.raises(BundleError, match="the store holds wifi/1, lora/1"):
        store.open(name)


def test_a_bundle_filed_under_the_wrong_protocol_is_refused(tmp_path):
    shutil.copytree(starter("lora").path, tmp_path / "wifi" / "1")
    with pytest.raises(BundleError, match="holds a lora model"):
        ModelStore(tmp_path).open("wifi/1")
