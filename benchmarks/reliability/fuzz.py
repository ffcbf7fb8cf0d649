"""schemathesis, against openapi.yaml and a throwaway service. Arguments are passed on to it."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.reliability.load import running_service
from tests.service.harness import ADMIN_KEY

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance,ignored_auth"


def main():
    with running_service() as service, TemporaryDirectory() as folder:
        for device in range(3):
            service.api.enrol(device).raise_for_status()
        command = ["schemathesis", "run", Path(__file__).parents[2] / "openapi.yaml", "--checks", CHECKS]
        command += ["--url", f"http://127.0.0.1:{service.port}", "--header", f"Authorization: Bearer {ADMIN_KEY}"]
        command += ["--seed", "1", "--max-examples", "100", "--request-timeout", "10", *sys.argv[1:]]
        status = subprocess.run(command, cwd=folder).returncode
        if service.api.metric("rffi_verdicts_total", decision="accept"):
            sys.exit("generated input was accepted")
        sys.exit(status)


if __name__ == "__main__":
    main()
