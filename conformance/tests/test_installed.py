"""The wheel holds all that `tilespec run` needs."""

import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_wheel_runs_its_own_spec_outside_the_checkout(command, tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path / "dist"]
    subprocess.run(build, cwd=ROOT, check=True, capture_output=True)
    (wheel,) = (tmp_path / "dist").iterdir()
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(tmp_path)  # which comes first on the command's path
        assert {name.split("/")[0] for name in archive.namelist() if "dist-info" not in name} == {
            "tinytriton", "tinytriton-stubs", "tilespec", "tilebench",
        }  # fmt: skip
    options = ("-k", "load-store.yaml and masks", "--per-case", 1, "--output", "matrix.html")
    printed = command("run", *options, "-vv", status=0)
    assert "tilespec/spec/memory/load-store.yaml" in printed
    assert "load.mask" in (tmp_path / "matrix.html").read_text(encoding="utf-8")
