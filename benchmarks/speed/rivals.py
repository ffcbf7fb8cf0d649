"""`/identify` against the empty route, and against what could be built on mosec."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from itertools import product

from benchmarks.speed.load import Load, Requests, Row, Server, interleaved, rates, ratio, typical
from benchmarks.speed.rig import ENROLLED, FRAME_SCENES, NAMES, Rig, frames, probes, server_of
from rffi_radio.protocols.wifi.coding import LEGACY_MODES
from rffi_radio.samples import count_samples
from rffi_radio.settings import Protocol
from tests.service.harness import Api, eventually

SCAN_PACKETS = 100


def empty(rig: Rig) -> Iterator[Row]:
    any_rate = replace(FRAME_SCENES["wifi"], wifi_mode=tuple(LEGACY_MODES.values()))
    with ExitStack() as stack:
        route, service = rig.peer(stack, "empty_route"), server_of(rig.service(*NAMES))
        for what, sent, target in (
            ("a bare Wi-Fi preamble", probes("wifi"), 1.0),
            ("a bare LoRa SF7 preamble", probes("lora"), 0.8),
            ("a whole Wi-Fi frame, 100 to 300 bytes at 6 Mb/s", frames(FRAME_SCENES["wifi"]), 0.4),
            ("the same at 6 to 54 Mb/s", frames(any_rate), 0.4),
            ("a whole LoRa frame, SF7, 24 bytes at 250 kS/s", frames(FRAME_SCENES["lora"]), 0.25),
        ):
            ours, theirs = interleaved(rig.rounds, rig.load(sent, service), rig.load(sent, route))
            yield Row(
                f"`/identify` against the empty route: {what}", ratio(ours, theirs), "x", rates(ours, theirs), target
            )


def paper(rig: Rig) -> Iterator[Row]:
    sent, service = frames(FRAME_SCENES["wifi"]), server_of(rig.service("wifi"))
    with ExitStack() as stack:
        peer, parameters = _start_mosec(rig, stack, "wifi", "paper")
        theirs = rig.load(sent, peer, _fastest(rig, sent, peer, "paper"))
        ours, theirs = interleaved(rig.rounds, rig.load(sent, service), theirs)
    measure = f"a whole Wi-Fi frame against the paper's network ({parameters / 1e6:.2f} M parameters) behind mosec"
    yield Row(measure, ratio(ours, theirs), "x", rates(ours, theirs), at_least=5)


def _start_mosec(rig: Rig, stack: ExitStack, protocol: Protocol, *kinds: str) -> tuple[Server, int]:
    """Return it once every route of these kinds answers, and the size of the paper's network."""
    from benchmarks.speed.peers.behind_mosec import BATCHES
    from benchmarks.speed.peers.paper_network import write_network

    graph, sent = rig.folder / "paper.onnx", probes(protocol)
    parameters = write_network(graph, protocol, ENROLLED)
    peer = rig.peer(stack, "behind_mosec", protocol, rig.data_dir, graph, ",".join(kinds), "--log-level=error")
    with Api(peer.port) as api:
        for kind, batch in product(kinds, BATCHES):
            _when_loaded(api, f"/{kind}/{batch}", (sent.bodies[0], sent.query))
    return peer, parameters


def _fastest(rig: Rig, sent: Requests, peer: Server, kind: str) -> str:
    from benchmarks.speed.peers.behind_mosec import BATCHES

    return max((f"/{kind}/{batch}" for batch in BATCHES), key=lambda path: rig.load(sent, peer, path)().per_s)


def mosec(rig: Rig) -> Iterator[Row]:
    for protocol in NAMES:
        with ExitStack() as stack:
            yield from _against_mosec(rig, stack, protocol)


def _against_mosec(rig: Rig, stack: ExitStack, protocol: Protocol) -> Iterator[Row]:
    sent, name, service = probes(protocol), NAMES[protocol], rig.service(protocol)
    server, (peer, parameters) = server_of(service), _start_mosec(rig, stack, protocol, "paper", "pipeline")
    with Api(peer.port) as api:
        first = sent.bodies[0], sent.query
        verdict = api.send_samples("/pipeline/1", first).json()
        assert verdict == service.api.send_samples("/identify", first).json(), f"mosec answers {verdict}"
    fastest = partial(_fastest, rig, sent, peer)
    packets = Requests(
        [b"".join(sent.bodies[at : at + SCAN_PACKETS]) for at in range(0, len(sent.bodies), SCAN_PACKETS)],
        {**sent.query, "packet_samples": count_samples(len(sent.bodies[0]), "cf32_le")},
    )
    ours, papers, pipeline, scans, our_lone, paper_lone = interleaved(
        rig.rounds,
        rig.load(sent, server),
        rig.load(sent, peer, fastest("paper")),
        rig.load(sent, peer, fastest("pipeline")),
        rig.load(packets, server, "/scan", connections=2),
        rig.load(sent, server, connections=1),
        rig.load(sent, peer, "/paper/1", connections=1),
    )
    scans = [load._replace(requests=load.requests * SCAN_PACKETS) for load in scans]
    rival = f"a bare {name} preamble against the paper's network ({parameters / 1e6:.2f} M parameters) behind mosec"
    yield Row(f"{rival}: throughput", ratio(ours, papers), "x", rates(ours, papers))
    latencies = f"{_microseconds(our_lone)} against {_microseconds(paper_lone)} µs"
    yield Row("the same: a lone request's latency", ratio(our_lone, paper_lone, "p50_s"), "x", latencies, at_most=0.5)
    rival = f"{name} against our own pipeline behind mosec"
    yield Row(f"{rival}: single packets", ratio(ours, pipeline), "x", rates(ours, pipeline), at_least=0.6)
    measure = f"the same: bursts through `/scan`, {SCAN_PACKETS} to a body"
    yield Row(measure, ratio(scans, pipeline), "x", rates(scans, pipeline), at_least=1)


def _when_loaded(api: Api, path: str, sent: object) -> object:
    """mosec listens before its workers can answer."""
    return eventually(lambda: (reply := api.send_samples(path, sent)).is_success and reply.json(), 60)


def _microseconds(loads: Sequence[Load]) -> str:
    return f"{1e6 * typical(loads, 'p50_s'):,.0f}"
