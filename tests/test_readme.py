import os
import re
import subprocess
import sys
from pathlib import Path

from tests.service.harness import free_port

ROOT = Path(__file__).parents[1]


def test_the_readmes_session_works_as_pasted(tmp_path):
    script = next(
        block for block in re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text(), re.S) if "curl" in block
    )
    port = str(free_port())
    (tmp_path / ".venv").symlink_to(sys.prefix)
    environment = {name: value for name, value in os.environ.items() if not name.startswith("RFFI_")}
    environment["RFFI_URL"] = f"http://127.0.0.1:{port}"
    command = ["bash", "-ec", "trap 'kill %1; wait' EXIT\n" + script.replace("8000", port)]
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    *_, enrolled, genuine, stranger = (line for line in done.stdout.splitlines() if line.startswith("{"))
    for answer, promised in zip((enrolled, genuine, stranger), re.findall(r'# (".*")', script), strict=True):
        assert promised in answer
    assert "door-7" in done.stdout.split(stranger)[1]


def test_every_link_in_the_manual_leads_somewhere():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name}: {target}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", path.read_text(), re.M)
                assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings], anchor
