"""A real Prometheus scrapes two workers and answers each dashboard query; each alert's metrics must exist."""

import json
import math
import re
import subprocess
from contextlib import suppress
from pathlib import Path

from benchmarks.reliability.load import report, running_service
from tests.service.harness import Api, eventually, free_port

DEPLOY = Path(__file__).parents[2] / "deploy"


def main():
    panels = json.loads((DEPLOY / "grafana" / "dashboard.json").read_text())["panels"]
    queries = {target["expr"].replace("$__rate_interval", "1m") for panel in panels for target in panel["targets"]}
    queries |= set(re.findall(r"rffi_\w+", (DEPLOY / "prometheus" / "alerts.yml").read_text()))
    with running_service("--workers", "2") as service, Api(free_port(), key=None) as prometheus:
        shipped = (DEPLOY / "prometheus" / "prometheus.yml").read_text()
        local = shipped.replace("rffi:8000", f"127.0.0.1:{service.port}").replace("15s", "1s")
        config = service.data_dir / "prometheus.yml"
        config.write_text(local.replace("alerts.yml", str(DEPLOY / "prometheus" / "alerts.yml")))
        flags = [f"--config.file={config}", f"--storage.tsdb.path={service.data_dir / 'series'}", "--log.level=error"]
        process = subprocess.Popen(["prometheus", *flags, f"--web.listen-address=127.0.0.1:{prometheus.port}"])
        unanswered = set(queries)

        def all_answered():
            service.api.identify(0)
            service.api.identify(1)
            for query in list(unanswered):
                series = prometheus.get("/api/v1/query", params={"query": query}).json()["data"]["result"]
                if any(math.isfinite(float(one["value"][1])) for one in series):
                    unanswered.remove(query)
            return not unanswered

        try:
            service.api.enrol(0).raise_for_status()
            eventually(lambda: prometheus.status("/-/ready") == 200)
            with suppress(AssertionError):
                eventually(all_answered, 60)
        finally:
            process.terminate()
            process.wait()
    report({"queries": len(queries), "unanswered": sorted(unanswered)}, all_answered=not unanswered)


if __name__ == "__main__":
    main()
