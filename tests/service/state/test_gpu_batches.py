"""A network that waits, as one on a GPU does, stands in for the GPU."""

import threading
from concurrent.futures import ThreadPoolExecutor

import onnxruntime
import pytest

from rffi_inference import runtime, sessions
from rffi_store.bundle import EMBEDDING, starter
from tests.service.harness import Api, recording


def test_the_event_loop_serves_on_while_a_batch_is_on_the_gpu(serve, monkeypatch):
    busy, done = threading.Event(), threading.Event()

    def slow_graph(graph):
        cpu = sessions.CpuGraph(graph)
        return lambda rows: (busy.set(), done.wait(30), cpu(rows))[-1]

    monkeypatch.setattr(runtime, "cuda_graph", slow_graph)
    done.set()
    api, sent = serve(provider="cuda"), recording("wifi", 0)
    api.enrol(0).raise_for_status()
    expected = api.send_samples("/identify", sent).json()
    busy.clear()
    done.clear()

    def identify():
        with Api(api.port) as own:
            return own.send_samples("/identify", sent).json()

    with ThreadPoolExecutor(3) as pool:
        asked = [pool.submit(identify) for _ in range(3)]
        assert busy.wait(30)
        assert api.status("/healthz") == 200
        assert not any(one.done() for one in asked)
        done.set()
        assert [one.result()["device_id"] for one in asked] == [expected["device_id"]] * 3


def test_what_onnx_runtime_says_of_missing_libraries_stays_out_of_standard_output(monkeypatch, capsys):
    def complain():
        print("Failed to load libcudnn.so.9")
        raise OSError

    monkeypatch.setattr(onnxruntime, "preload_dlls", complain)
    with pytest.raises(sessions.ProviderError):
        sessions._bind_on_gpu(starter("wifi").files()[EMBEDDING])
    assert capsys.readouterr() == ("", "Failed to load libcudnn.so.9\n")
