"""The figures and verdicts of runs on a CPU, from histories with known answers."""

import re

import pytest

from tilebench import yardstick
from tilebench.judge.history import History
from tilebench.report import readme

MACHINE = "CPU: Test, 2 threads"


def whole_run(nights):
    def row(name, kind, seconds=None, **more):
        return nights.kernel(name, None, kind=kind, rounds=[seconds] if seconds else [], **more)

    theirs = dict.fromkeys(yardstick.CPU_YARDSTICK, 1.0)
    theirs |= {"cpu-add": 0.5, "cpu-dropout": 1024.0, "cpu-matmul": 0.75, "cpu-attention": 0.25}
    rows = []
    for name, seconds in theirs.items():
        rows += [row(name, "kernel", 1.0), row(name, "kernel", seconds, contender="library")]
        rows.append(row(name, "compile", 1.5 if name == "cpu-cumsum" else 0.1))
    rows += [row("cpu-add", "launch", 6e-6), row("cpu-add", "launch", 2e-6, contender="library")]
    rows += [row("cpu-matmul", "threads", s, threads=n) for n, s in ((1, 1.8), (2, 1.0), (8, 0.3))]
    for name in yardstick.CPU_MEMORY:
        grown = 3e6 if name == "cpu-softmax" else 1e6
        rows += [row(name, "memory", peak_bytes=peak) for peak in (1e6, grown)]
    nights.write(*rows, machine=MACHINE, about={"versions": {"torch": "2.13"}})


def test_the_report_and_the_readme_have_every_figure(nights, tilebench, tmp_path):
    whole_run(nights)
    page = tmp_path / "README.md"
    page.write_text(f"{readme.START}\n{readme.END}\n{readme.CPU_START}\n{readme.CPU_END}\n")
    assert "whole suite on a GPU" in tilebench("readme", page, "--store", tmp_path)[1]
    assert tilebench("readme", page, "--cpu", "--store", tmp_path)[0] == 0
    assert tilebench("report", "--store", tmp_path)[0] == 0
    brief, report = (re.sub(r"[ |]+", " ", f.read_text()) for f in (page, tmp_path / "report.md"))
    assert f"{readme.START}\n{readme.END}\n" in brief and "beside PyTorch 2.13" in brief
    for figure, target, of in [
        ("against eager PyTorch 2.000x", "≥ 1.30x yes", "geometric mean of 9"),
        ("against eager PyTorch 0.500x", "≥ 0.80x no", "cpu-add, among 9"),
        ("BLAS 0.750x", "≥ 0.60x yes", "cpu-matmul"),
        ("attention 0.250x", "≥ 0.60x no", "cpu-attention"),
        ("Two threads against one 1.800x", "≥ 1.70x yes", "cpu-matmul"),
        ("cold compile 1.500 s", "≤ 2.00 s yes", "cpu-cumsum, among 11"),
        ("torch.add's 3.000x", "≤ 4.00x yes", "cpu-add"),
        ("ten times the size 2.000 MB", "≤ 1.00 MB no", "cpu-softmax, among 4"),
    ]:
        assert f"{figure} {of}" in brief and f"{figure} {target} {of}" in report
    assert "cpu-matmul 1.80x 6.00x" in report and "Triton," not in report.replace("TinyTriton", "")


def test_a_busy_cpu_gives_a_warning_and_no_verdict(nights, tilebench, tmp_path):
    nights.write(nights.kernel(), machine=MACHINE)
    nights.write(*nights.twice(ratio=2, stop="throttled"), machine=MACHINE)
    status, said = tilebench("report", "--store", tmp_path)
    assert status == 0 and "1 unclear" in said
    assert "other work had the cores" in (tmp_path / "report.md").read_text()


@pytest.mark.parametrize(("ratio", "verdict"), [(1.035, "unchanged"), (1.1, "regressed")])
def test_a_cpu_is_allowed_more_noise_and_has_its_own_baseline(nights, ratio, verdict):
    nights.write(nights.kernel(ratio=0.01))
    nights.write(nights.kernel(), machine=MACHINE)
    run = nights.write(*nights.twice(ratio=ratio), machine=MACHINE)
    history = History(nights.store)
    (found,) = history.judge(history.details(run))
    assert (found.verdict, found.baseline, found.threshold) == (verdict, "c2", 0.05)
