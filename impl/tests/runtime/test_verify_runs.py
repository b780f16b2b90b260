"""A verified run has one summary and one exit status, wherever in its processes a fault shows."""

import os
import subprocess
import sys

import pytest

RUN = ("-m", "tinytriton", "run", "--verify")
PRELUDE = """
import atexit, multiprocessing, os, subprocess, sys, threading
from verify_support import go_wrong, triton
"""
PLACES = {
    "caught": "try:\n    go_wrong()\nexcept BaseException:\n    pass\nsys.exit(0)",
    "thread": "threading.Thread(target=go_wrong).start()",
    "child": "subprocess.run([sys.executable, '-c', 'import verify_support as v; v.go_wrong()'])",
    "fork": "if not os.fork():\n    go_wrong()\n    os._exit(0)\nos.wait()",
    "unjoined": "multiprocessing.get_context('fork').Process(target=go_wrong).start()",
}


def run(folder, script, *arguments, **variables):
    (folder / "main.py").write_text(PRELUDE + script)
    variables |= {"PYTHONPATH": os.pathsep.join(sys.path), "TMPDIR": str(folder)}
    command = [sys.executable, *arguments, "main.py"]
    return subprocess.run(
        command, cwd=folder, env=os.environ | variables, capture_output=True, text=True
    )


def assert_failed_once(done):
    assert done.returncode == 1, done.stderr
    _, summary = done.stderr.split("0 launches verified (0 exactly), 1 wrong, 0 not compared")
    assert "bump" in summary and "cause: `licm`" in summary and "reproduce.py" in summary


@pytest.mark.parametrize("place", ["caught", "child", "fork"])
def test_the_command(tmp_path, place):
    assert_failed_once(run(tmp_path, PLACES[place] + "\nos._exit(0)", *RUN))


@pytest.mark.parametrize("place", ["thread", "child", "unjoined"])
def test_the_variable(tmp_path, place):
    assert_failed_once(run(tmp_path, PLACES[place], TINYTRITON_VERIFY="1"))


def test_configure_lets_other_exit_handlers_run(tmp_path):
    script = "atexit.register(print, 'bye')\nwith triton.configure(verify=True):\n    go_wrong()"
    assert_failed_once(done := run(tmp_path, script))
    assert done.stdout == "bye\n"


def test_a_run_inside_another_fails_both(tmp_path):
    (tmp_path / "inner.py").write_text(PRELUDE + "go_wrong()")
    done = run(tmp_path, f"print(subprocess.call([sys.executable, *{RUN}, 'inner.py']))", *RUN)
    assert (done.returncode, done.stdout, done.stderr.count("1 wrong")) == (1, "1\n", 2)


def test_an_xdist_worker(tmp_path):
    done = run(tmp_path, "def test_it():\n    go_wrong()", *RUN, "-m", "pytest", "-n", "1")
    assert "1 passed" in done.stdout
    assert_failed_once(done)


@pytest.mark.parametrize("ending, status", [("", 0), ("sys.exit(3)", 3), ("os.abort()", 134)])
def test_otherwise_the_status_is_the_scripts(tmp_path, ending, status):
    done = run(tmp_path, ending, *RUN)
    assert done.returncode == status and "0 launches verified" in done.stderr


@pytest.mark.parametrize("variable", ["TINYTRITON_VERIFY", "TINYTRITON_VERIFY_EVERY"])
def test_a_mistyped_variable_is_refused(tmp_path, variable):
    done = run(tmp_path, "", *RUN[:-1], **{variable: "ture"})
    assert done.returncode == 2 and f"{variable} cannot be 'ture'" in done.stderr
