"""Code generation and the runtime, with the oldest llvmlite and bindings that we accept.

tox installs them in the folder OLDEST_PACKAGES.
"""

import os
import re
import subprocess
import sys
import tomllib
from importlib.metadata import distributions
from pathlib import Path

import pytest

TESTS, FOLDER = Path(__file__).parent, os.environ.get("OLDEST_PACKAGES")
pytestmark = pytest.mark.skipif(not FOLDER, reason="OLDEST_PACKAGES names no folder")


def python(*arguments):
    path = os.pathsep.join(filter(None, [FOLDER, os.environ.get("PYTHONPATH")]))
    done = subprocess.run(
        [sys.executable, *arguments],
        env=os.environ | {"PYTHONPATH": path, "OTHER_PTXAS": ""},
        cwd=TESTS,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_they_are_the_oldest_and_are_the_ones_imported():
    project = tomllib.loads((TESTS.parents[1] / "pyproject.toml").read_text())["project"]
    floors = dict(re.findall(r"([\w-]+)>=([\d.]+)", " ".join(project["dependencies"])))
    installed = {each.name: each.version for each in distributions(path=[FOLDER])}
    for name, module in [("llvmlite", "llvmlite"), ("cuda-bindings", "cuda.bindings")]:
        imported = python("-c", f"import {module} as module; print(module.__version__)").strip()
        assert imported == installed[name] == f"{floors[name]}.0"


def test_code_generation():
    matmuls = "codegen/test_targets.py::test_a_matmul_uses_what_the_chip_has"
    python("-m", "pytest", "-q", "codegen/test_codegen_ptx.py", matmuls)


def test_the_runtime():
    """The mock driver hands every call's arguments to the real bindings."""
    python("-m", "pytest", "-q", "runtime/test_mock_gpu.py", "-k", "not repeater")


def test_code_for_the_cpu():
    files = "native/test_native_launches.py", "native/test_native_loading.py"
    python("-m", "pytest", "-q", *files, "-k", "prints or vectors or disk or loading")
