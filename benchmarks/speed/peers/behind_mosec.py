"""Our pipeline, and a paper's network, each behind mosec. Takes PORT PROTOCOL DATA_DIR PAPER_ONNX KINDS.

Each has a route /KIND/BATCH for every batch size tried; a batch of 1 spares a lone request mosec's timer. They check no
key, read no query and log no verdict, all of which favours them.
"""

import gc
import os
import sys
import warnings
from pathlib import Path
from typing import Any

import mosec
import numpy as np
import orjson

from rffi_inference.model import Model
from rffi_inference.pipeline import Question, answer, find_bursts
from rffi_inference.sessions import CpuGraph
from rffi_radio.bursts import Bursts
from rffi_radio.front_end import FrontEnd
from rffi_radio.samples import decode
from rffi_radio.simulator.scene import usual_scene
from rffi_service.admin import data_folder as admin
from rffi_service.config import Config
from rffi_service.state.recogniser import Recogniser
from rffi_training.recipe import load_recipe

BATCHES = (1, 8, 32, 64)


class Peer(mosec.Worker):
    def __init__(self) -> None:
        super().__init__()
        self.settings = usual_scene(sys.argv[2]).settings
        self.prepare()
        gc.freeze()
        gc.set_threshold(20_000, 10, 10)

    def deserialize(self, data: bytes) -> bytes:
        return data

    def serialize(self, data: object) -> bytes:
        return orjson.dumps(data)

    def forward(self, data: bytes | list[bytes]) -> Any:
        return self.judge(data) if isinstance(data, list) else self.judge([data])[0]


class Pipeline(Peer):
    def prepare(self) -> None:
        config = Config.load(data_dir=sys.argv[3])
        model = Model(admin.active_bundle(config.data_dir, self.settings.protocol), "cpu")
        with admin.opened(config) as (database, _):
            self.recogniser = Recogniser.load(database, model, config.stranger_accept_rate)

    def judge(self, bodies: list[bytes]) -> list[object]:
        model, settings = self.recogniser.model, self.settings
        questions = [Question(find_bursts(model, body, settings), settings) for body in bodies]
        return [result.verdict for result in answer(model, self.recogniser.gallery, questions)]


class Paper(Peer):
    """A closed-set classifier, as in the papers: it has no gallery and refuses nobody."""

    def prepare(self) -> None:
        self.front_end = FrontEnd(load_recipe(f"{self.settings.protocol}-paper").front_end)
        self.network = CpuGraph(Path(sys.argv[4]).read_bytes())

    def judge(self, bodies: list[bytes]) -> list[object]:
        found = [self.front_end.analyse(decode(body, self.settings.datatype), self.settings) for body in bodies]
        classes = np.split(self.network(Bursts.join(found).features).argmax(1), np.cumsum([*map(len, found)])[:-1])
        return [{"device": devices.tolist()} for devices in classes]


if __name__ == "__main__":
    os.environ.update(MOSEC_ADDRESS="127.0.0.1", MOSEC_PORT=sys.argv[1])
    warnings.filterwarnings("ignore", "IPC data")  # one for each large batch
    server = mosec.Server()
    for kind in sys.argv[5].split(","):
        for batch in BATCHES:
            worker, route = {"pipeline": Pipeline, "paper": Paper}[kind], f"/{kind}/{batch}"
            server.append_worker(worker, max_batch_size=batch, max_wait_time=1, start_method="fork", route=route)
    server.run()
