"""What pyproject.toml, constraints.txt and the install steps say that rffi needs."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
PROJECT = PYPROJECT["project"]
PACKAGES = [Path(folder) for folder in PYPROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]]
USERS_EXTRAS = [extra for extra in PROJECT["optional-dependencies"] if extra != "dev"]


def requirements(*extras):
    lines = PROJECT["dependencies"] + [line for extra in extras for line in PROJECT["optional-dependencies"][extra]]
    return [Requirement(line) for line in lines]


def imported_modules(package):
    for path in (ROOT / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                yield from (alias.name.partition(".")[0] for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.level == 0:
                yield node.module.partition(".")[0]


def test_every_library_that_is_imported_is_declared():
    providers = packages_distributions()
    own = {package.name for package in PACKAGES}
    undeclared = set()
    for package in PACKAGES:
        extras = {"rffi_training": ["train"], "rffi_service": ["postgres"], "rffi": ["chirpstack"]}.get(
            package.name, []
        )
        declared = {canonicalize_name(requirement.name) for requirement in requirements(*extras)}
        for module in set(imported_modules(package)) - own - sys.stdlib_module_names:
            if declared.isdisjoint(map(canonicalize_name, providers.get(module, [module]))):
                undeclared.add((package.name, module))
    assert not undeclared


@pytest.mark.parametrize("extras", [[], USERS_EXTRAS], ids=["plain", "extras"])
@pytest.mark.parametrize(
    ("system", "machine", "wheel"),
    [
        ("linux", "x86_64", "onnxruntime-gpu"),
        ("win32", "AMD64", "onnxruntime-gpu"),
        ("linux", "aarch64", "onnxruntime"),
        ("win32", "ARM64", "onnxruntime"),
        ("darwin", "arm64", "onnxruntime"),
        ("darwin", "x86_64", "onnxruntime"),
    ],
)
def test_each_platform_gets_one_onnx_runtime(system, machine, wheel, extras):
    """Both wheels unpack into the same folder, so the second overwrites part of the first."""
    platform = {"sys_platform": system, "platform_machine": machine}
    installed = {each.name for each in requirements(*extras) if not each.marker or each.marker.evaluate(platform)}
    assert installed & {"onnxruntime", "onnxruntime-gpu"} == {wheel}


def test_every_requirement_has_a_lower_bound_and_a_pin_that_meets_it():
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    pins = [line.split("==") for line in lines if line and not line.startswith("#")]
    pinned = {canonicalize_name(name): version for name, version in pins}
    for requirement in requirements(*USERS_EXTRAS):
        assert any(bound.operator == ">=" for bound in requirement.specifier), requirement
        assert pinned[canonicalize_name(requirement.name)] in requirement.specifier, requirement


@pytest.mark.parametrize("path", ["deploy/Dockerfile", "docs/deployment.md"])
def test_deployments_install_the_pinned_versions(path):
    commands = re.findall(r"/opt/rffi/bin/pip install .*", (ROOT / path).read_text())
    assert commands
    assert all(re.search(r"--constraint \S*constraints\.txt", command) for command in commands)


def test_the_wheel_and_the_docker_context_hold_every_package():
    found = {path.parent.relative_to(ROOT) for path in ROOT.glob("*/rffi*/__init__.py")}
    assert found == set(PACKAGES)
    let_in = re.findall(r"^!(.+)", (ROOT / "deploy" / "Dockerfile.dockerignore").read_text(), re.M)
    assert {package.parts[0] for package in PACKAGES} | {"pyproject.toml", "constraints.txt"} <= set(let_in)
