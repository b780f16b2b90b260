"""Whole runs, as a user starts them."""

import importlib.util
import json
import re
import shutil
import socket
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tilespec.backends import load_backend
from tilespec.expected_failures import load_expected_failures

ROOT = Path(__file__).parents[2]
INTERPRET = ("--backend", "interpreter")


def fill(title="Fill", before="", value="n", more=""):
    """A case whose source runs `before` when it is loaded."""
    return f"""\
title: {title}
kernel: |
  {before}
  @triton.jit
  def kernel(out, n):
      tl.store(out, {value})
params: {{n: [2, 3]}}
outputs: {{out: {{expect: "[n]", dtype: int32}}}}
{more}
---
"""


def results(path):
    return json.loads(path.read_text())["results"]


def statuses(path):
    return {(row["title"], row["values"]): row["status"] for row in results(path)}


def test_plain_pytest_collects_cases_and_leaves_other_yaml_alone(write, command):
    write(fill() + fill("Needs hardware", more="requires: [gpu, checked-memory]"), "a/fill.yml")
    write("title: Not a case\n  broken: [", "mkdocs.yaml")
    printed = command("-q", "-p", "tilespec.plugin", module="pytest", status=0)
    assert re.search(r"\ba +2 passed, 2 n/a +2 passed, 2 n/a +2 (compiled|passed), 2 n/a", printed)


def test_a_failure_s_command_reruns_just_that_item(write, command):
    write(fill("'Odd :: [title], a + b'", value="2") + fill("'Odd :: [title], a - b'"))
    printed = command("run", ".", *INTERPRET, status=1)
    assert "1 failed, 3 passed" in printed
    (rerun,) = re.findall(r"rerun: tilespec run '(.*)' --backend interpreter", printed)
    assert re.search(r"\n1 failed in", command("run", rerun, *INTERPRET, status=1))


def test_a_crash_or_a_hang_fails_one_item_and_the_run_goes_on(write, command, tmp_path):
    write(
        fill("Dies", "import os; os._exit(7)")
        + fill("Hangs", "import time; time.sleep(600)")
        + fill("Fine")
    )
    options = ("--per-case", 1, "--timeout", 6, "--output", "r.json")
    command("run", ".", *INTERPRET, *options, status=1)
    found = {
        row["title"]: row.get("message", row["status"]) for row in results(tmp_path / "r.json")
    }
    assert found["Dies"] == "crashed: the process died (exit status 7)"
    assert found["Hangs"].startswith("hung")
    assert found["Fine"] == "passed"


def test_a_broken_file_does_not_stop_the_others(write, command):
    write(fill())
    write(fill(more="gird: [1]"), "broken.yaml")
    printed = command("run", ".", *INTERPRET, status=2)
    assert "broken.yaml:9: unknown key `gird`; did you mean `grid`?" in printed
    assert "2 passed" in printed


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--backend", "simulater"], "did you mean `simulator`"),
        ([*INTERPRET, "--shard", "0/2"], "a shard is I/N"),
        ([*INTERPRET, "--output", "r.pdf"], "ends in one of"),
        ([*INTERPRET, "--output", "case.yaml/r.json"], "cannot write case.yaml/r.json"),
        ([*INTERPRET, "-k", "nothing"], "none was selected"),
        ([*INTERPRET, "--time-limit", "0"], "2 not run"),
        (["--backend", "cuda"], "`cuda` cannot run here"),
    ],
)
def test_a_run_that_cannot_happen_is_an_error(write, command, options, cause):
    if "cuda" in options and not load_backend("cuda").unavailable():
        pytest.skip("this machine has a GPU")
    assert cause in command("run", write(fill()), *options, status=2)


def test_accents_in_a_locale_that_has_none(write, command, tmp_path, monkeypatch):
    for name, value in {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(name, value)
    write(fill("Déjà vu", value="2"))
    assert "1 failed, 1 passed" in command("run", ".", *INTERPRET, "--output", "r.html", status=1)
    assert "Déjà vu" in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_expected_failures_are_strict(write, command, tmp_path):
    write(fill("Known", value="2") + fill("Cured") + fill("Varies", value="2"))
    known = """
        - {file: case.yaml, title: Known, where: n == 3, reason: It stores 2.}
        - {file: case.yaml, title: Cured, where: n == 2, reason: It was wrong.}
        - {file: case.yaml, title: Varies, sometimes: true, reason: It races.}
        """
    options = ("case.yaml", *INTERPRET, "--expected-failures", "interpreter=known.yaml")
    write(known, "known.yaml")
    assert "unexpected pass" in command("run", *options, "--output", "r.json", status=1)
    assert {key: s for key, s in statuses(tmp_path / "r.json").items() if s != "passed"} == {
        ("Known", "n=3"): "expected-failure",
        ("Cured", "n=2"): "failed",
        ("Varies", "n=3"): "expected-failure",
    }
    write(known.replace("title: Cured", "title: Gone"), "known.yaml")
    assert "known.yaml:2: stale" in command("run", *options, status=2)
    write(known.replace("case.yaml, title: Cured", "gone.yaml, title: Cured"), "known.yaml")
    assert "known.yaml:2: stale" in command("run", *options, status=2)


def test_expected_failures_are_chosen_by_version(write, command):
    write(fill("Old") + fill("New", value="2"))
    known = """
        - {file: case.yaml, title: Old, versions: "<3.8", reason: It was wrong.}
        - {file: case.yaml, title: New, where: n == 3, versions: ">=3.8,<3.9", reason: It stores 2.}
        """
    failures = load_expected_failures(write(known, "known.yaml"))
    assert [each.is_about("3.8.0rc1+git7") for each in failures] == [False, True]
    assert [each.is_about("3.7.1") for each in failures] == [True, False]
    options = ("case.yaml", *INTERPRET, "--expected-failures", "interpreter=known.yaml")
    assert "reports no version" in command("run", *options, status=2)
    write(known.replace('"<3.8"', "3.8"), "known.yaml")
    assert "`3.8` is no range of versions" in command("run", *options, status=2)


def test_shards_split_a_run_and_their_results_merge(write, command, tmp_path):
    write("".join(fill(f"Case {i}") for i in range(8)))
    for i in (1, 2):
        command("run", ".", *INTERPRET, "--shard", f"{i}/2", "--output", f"{i}.json", status=0)
    assert not statuses(tmp_path / "1.json").keys() & statuses(tmp_path / "2.json").keys()
    assert "16 passed" in command("report", "1.json", "2.json", status=0)


def test_a_remote_worker_on_loopback(write, command, tmp_path):
    write(fill())
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    start = [sys.executable, "-u", "-m", "execnet.script.socketserver", address]
    with subprocess.Popen(start, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as server:
        try:
            next(line for line in server.stdout if "Accept" in line)
            workers = ("--tx", f"socket={address}//chdir={tmp_path}", "--tx", "popen")
            printed = command("run", ".", *INTERPRET, *workers, "--dist", "each", status=0)
        finally:
            server.kill()
    assert "4 passed" in printed


def test_another_package_adds_a_backend(write, command, tmp_path):
    example = ROOT / "conformance/examples/backend"
    shutil.copytree(example / "example_backend", tmp_path / "example_backend")
    groups = tomllib.loads((example / "pyproject.toml").read_text())["project"]["entry-points"]
    ((group, points),) = groups.items()
    lines = [f"[{group}]", *(f"{name} = {target}" for name, target in points.items())]
    write("\n".join(lines), "example_backend-1.0.dist-info/entry_points.txt")
    write("Name: example-backend\nVersion: 1.0\n", "example_backend-1.0.dist-info/METADATA")
    write(fill(value="2") + fill("Ours only", more="requires: extension"))
    printed = command("run", "case.yaml", "--backend", "example", status=1)
    assert "1 FAILED, 1 passed, 2 n/a" in printed


def test_the_page_on_adding_a_case_leads_to_a_pass(write, command, tmp_path):
    page = (ROOT / "docs/cases.md").read_text()
    (kernel, layer), (case, _, layer_case) = (
        re.findall(rf"```{kind}\n(.*?)```", page, re.S) for kind in ("python", "yaml")
    )
    write(kernel, "kernels.py")
    command("new", "kernels.py:softmax", status=0)
    assert "WRITE_THE_EXPECTED_VALUE_HERE" in command("check", "softmax.yaml", status=1)
    assert "File exists" in command("new", "kernels.py:softmax", status=2)
    write(case, "softmax.yaml")
    command("run", "softmax.yaml", "--per-case", 2, status=0)
    if importlib.util.find_spec("torch"):
        write(layer, "layer.py")
        assert "1 passed" in command("run", write(layer_case), *INTERPRET, status=0)


def test_wide_combinations_run_only_in_a_full_sweep_on_a_gpu(write, command):
    write(fill(more="wide: n == 3"))
    write(
        """
        from tilespec.backends.host import Interpreter
        class Hardware(Interpreter):
            def capabilities(self): return frozenset(["gpu"])
        """,
        "hardware.py",
    )
    write("[tilespec.backends]\nhardware = hardware:Hardware", "h-1.dist-info/entry_points.txt")
    write("Name: h\nVersion: 1\n", "h-1.dist-info/METADATA")
    run = ("run", "case.yaml", *INTERPRET, "--backend", "hardware")
    assert "2 passed in" in command(*run, status=0)
    assert "7 passed in" in command(*run, "--full", status=0)  # three variants each, and one more
