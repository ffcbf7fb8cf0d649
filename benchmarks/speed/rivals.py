"""`/identify` against the empty route, and against what could be built on mosec."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack

from benchmarks.speed.load import Load, Requests, Row, interleaved, rates, ratio, typical
from benchmarks.speed.rig import ENROLLED, NAMES, Rig, probes, server_of
from rffi_radio.samples import count_samples
from rffi_radio.settings import Protocol
from tests.service.harness import Api, eventually

SCAN_PACKETS = 100


def empty(rig: Rig) -> Iterator[Row]:
    with ExitStack() as stack:
        route = rig.peer(stack, "empty_route")
        for protocol, target in (("wifi", 0.8), ("lora", 0.5)):
            sent, service = probes(protocol), server_of(rig.service(protocol))
            ours, theirs = interleaved(2 * rig.rounds, rig.load(sent, service), rig.load(sent, route))
            measure = f"`/identify`, {NAMES[protocol]}: throughput against the empty route"
            yield Row(measure, ratio(ours, theirs), "x", rates(ours, theirs), at_least=target)


def mosec(rig: Rig) -> Iterator[Row]:
    for protocol in NAMES:
        with ExitStack() as stack:
            yield from _against_mosec(rig, stack, protocol)


def _against_mosec(rig: Rig, stack: ExitStack, protocol: Protocol) -> Iterator[Row]:
    from benchmarks.speed.peers.behind_mosec import BATCHES
    from benchmarks.speed.peers.paper_network import write_network

    sent, name, service, graph = probes(protocol), NAMES[protocol], rig.service(protocol), rig.folder / "paper.onnx"
    parameters = write_network(graph, protocol, ENROLLED)
    server = server_of(service)
    peer = rig.peer(stack, "behind_mosec", protocol, rig.data_dir, graph, "--log-level=error")
    with Api(peer.port) as api:
        first = sent.bodies[0], sent.query
        for batch in BATCHES:
            _when_loaded(api, f"/paper/{batch}", first)
            verdict = _when_loaded(api, f"/pipeline/{batch}", first)
            assert verdict == service.api.send_samples("/identify", first).json(), f"mosec answers {verdict}"

    def fastest(kind: str) -> str:
        return max((f"/{kind}/{batch}" for batch in BATCHES), key=lambda path: rig.load(sent, peer, path)().per_s)

    packets = Requests(
        [b"".join(sent.bodies[at : at + SCAN_PACKETS]) for at in range(0, len(sent.bodies), SCAN_PACKETS)],
        {**sent.query, "packet_samples": count_samples(len(sent.bodies[0]), "cf32_le")},
    )
    ours, paper, pipeline, scans, our_lone, paper_lone = interleaved(
        rig.rounds,
        rig.load(sent, server),
        rig.load(sent, peer, fastest("paper")),
        rig.load(sent, peer, fastest("pipeline")),
        rig.load(packets, server, "/scan", connections=2),
        rig.load(sent, server, connections=1),
        rig.load(sent, peer, "/paper/1", connections=1),
    )
    scans = [load._replace(requests=load.requests * SCAN_PACKETS) for load in scans]
    rival = f"{name} against the paper's network ({parameters / 1e6:.2f} M parameters) behind mosec"
    yield Row(f"{rival}: throughput", ratio(ours, paper), "x", rates(ours, paper), at_least=5)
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
