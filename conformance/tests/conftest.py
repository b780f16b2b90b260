import os
import subprocess
import sys
import textwrap

import pytest


@pytest.fixture
def write(tmp_path):
    """Write a file in the test's folder, from indented text or from bytes."""

    def write(content, name="case.yaml"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        text = isinstance(content, str)
        path.write_bytes(textwrap.dedent(content).lstrip("\n").encode() if text else content)
        return path

    return write


@pytest.fixture
def command(tmp_path):
    """Run `python -m MODULE ...` in the test's folder, which modules can be imported from."""

    def command(*words, module="tilespec", status=None):
        environment = {k: v for k, v in os.environ.items() if not k.startswith("PYTEST_")}
        inherited = environment.get("PYTHONPATH", "").split(os.pathsep)
        paths = [str(tmp_path), *map(os.path.abspath, filter(None, inherited))]
        done = subprocess.run(
            [sys.executable, "-m", module, *map(str, words)],
            cwd=tmp_path,
            env=environment | {"PYTHONPATH": os.pathsep.join(paths)},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
        )
        assert status in (None, done.returncode), done.stdout
        return done.stdout

    return command
