"""`tilebench profile`: which launches count, when results agree, and what is stored and shown."""

import re
from pathlib import Path

import numpy as np
import pytest

from tilebench import cli, load_history, profile_step
from tilebench.profiling import agreement, scripts
from tilebench.profiling.agreement import Sample
from tilebench.profiling.clocks import marked
from tilebench.profiling.recording import Recording, Seen
from tilebench.report import readme

X = np.linspace(1, 2, 64)
UNSET = np.full(64, np.nan)


def launch(out, x=X, before=UNSET):
    return {"x": Sample((64,), x, x), "out": Sample((64,), before, out)}


def test_only_a_launch_that_follows_a_marker_counts():
    marker = "at::cuda::(anonymous namespace)::spin_kernel(long)", 9
    events = [("k", 1), ("k", 2), marker, ("Memset", 3), ("k", 4), ("k", 5), marker, ("j_1", 6)]
    assert marked(events, {"k": "k", "j_1": "j"}) == {"k": [4], "j": [6]}


@pytest.mark.parametrize(
    ("theirs", "distance"),
    [
        (launch(X), 0),
        (launch(X, before=X), 0),  # an autotuner's trial has written it already
        (launch(X / 2), 0.5),
        (launch(X / 2, x=X * 1.003), 0.5),  # rounding in the inputs is no excuse
        (launch(UNSET), np.inf),
        (launch(np.where(X > 1.5, np.inf, X)), np.inf),
    ],
)
def test_the_distance_between_results(theirs, distance):
    assert agreement.compare([launch(X)], [theirs]) == ((pytest.approx(distance), "out"), "")


def test_memory_that_neither_run_wrote_is_not_compared():
    ours, theirs = (launch(np.where(X > 1.5, junk, X), before=junk) for junk in (7 * X, UNSET))
    assert agreement.compare([ours], [theirs])[0].value == 0


def test_a_kernel_is_not_blamed_for_other_inputs():
    found = agreement.compare([launch(X)], [launch(-X, x=-X)])
    assert found == (None, "its input `x` differs")


@pytest.mark.parametrize("dtype", ["bfloat16", "float8_e4m3fn", "bool", "int64"])
def test_a_view_is_sampled_like_its_copy(dtype):
    torch = pytest.importorskip("torch")
    values = torch.randint(2, (300, 100), generator=torch.Generator().manual_seed(0))
    found = agreement.read(values.to(getattr(torch, dtype)).T)
    assert len(found) == agreement.SAMPLE_SIZE and 0 < found.mean() < 1
    assert (found == agreement.read(values.numpy().T.copy())).all()


def test_a_step_is_just_called_when_nothing_profiles_it():
    calls = []
    assert profile_step("name", lambda: calls.append(1) or 5) == 5 and calls == [1]


@pytest.fixture
def recorded(monkeypatch, tmp_path):
    """A script whose runs on a GPU are these: microseconds, and perhaps more, for each kernel."""

    def seen(micros, out=X, **more):
        columns = {"calls": 2, "rounds": [micros * 1e-6] * 9, "hash": str(micros), "registers": 40}
        return Seen(2, [launch(out)], columns | {"spill_bytes": 0} | more)

    runs = {
        ("tinytriton", ""): {"a": {"big": seen(90), "tiny": seen(10)}, "b <i>": {"k": seen(50)}},
        ("triton", ""): {
            "a": {"big": seen(198, registers=64), "tiny": seen(2)},
            "b <i>": {"k": seen(40)},
        },
        ("tinytriton", "tma"): {"a": {"big": seen(270), "tiny": seen(10)}},
    }

    def record(script, contender, disabled=""):
        return Recording(
            {"gpu": "Test GPU"}, runs.get((contender, disabled), runs["tinytriton", ""])
        )

    monkeypatch.setattr(scripts.Script, "record", record)
    monkeypatch.setattr(scripts, "choose_backend", lambda asked: "cuda")
    monkeypatch.setattr(scripts, "_is_installed", lambda package: True)
    (tmp_path / "model.py").touch()
    return (tmp_path / "model.py", "--store", tmp_path), runs, seen


def squeezed(text):
    return re.sub(r"[ |]+", " ", text)


def test_a_profile_is_shown_stored_and_joins_the_report(recorded, tilebench, nights, tmp_path):
    nights.write(nights.kernel())
    status, said = tilebench("profile", *recorded[0], "--ablate", "tma", "--commit", "abc")
    assert status == 0
    assert tilebench("report", "--store", tmp_path)[0] == 0
    report = (tmp_path / "report.md").read_text()
    for text in map(squeezed, (said, report)):
        assert "a big 2 90.0 90.0% 198 2.20x 40 (64) 0 (0) the same" in text
        assert "Speed against Triton 1.265x geometric mean of 2" in text  # of 2 and 0.8
        assert "Worst kernel over 10 µs 0.800x k, in b" in text
        assert "a: big 3.00" in text and "a: tiny ·" in text
    assert "Commit c1 on" in report and "Commit abc," in report
    assert "<i>" not in report + (tmp_path / "index.html").read_text()
    rows = load_history(tmp_path).query("point == 'big' and disabled == ''")
    assert list(rows.seconds) == pytest.approx([90e-6, 198e-6]) and list(rows.calls) == [2, 2]
    assert (
        "no verdicts" in tilebench("accept", "--store", tmp_path, "--run", "abc", "--reason", "")[1]
    )


def test_a_readme_may_lead_with_the_last_profile(recorded, tilebench, nights, tmp_path):
    nights.write(nights.kernel())
    page = tmp_path / "README.md"
    page.write_text("\n".join([readme.PROFILE_START, readme.PROFILE_END, readme.START, readme.END]))
    status, said = tilebench("readme", page, "--store", tmp_path)
    assert status == 2 and "holds no profile" in said
    tilebench("profile", *recorded[0])
    assert tilebench("readme", page, "--store", tmp_path)[0] == 0
    lead = squeezed(page.read_text().partition(readme.PROFILE_END)[0])
    assert "Speed against Triton 1.265x" in lead and "Worst workload 0.800x" in lead


@pytest.mark.parametrize(
    ("change", "status", "words"),
    [({"out": -X}, 1, "`out` differs by 2"), ({"calls": 3}, 0, "2 calls against 3")],
)
def test_a_kernel_that_did_something_else_enters_no_figure(
    recorded, tilebench, tmp_path, change, status, words
):
    arguments, runs, seen = recorded
    runs["triton", ""]["a"]["big"] = seen(198, **change)
    found, said = tilebench("profile", *arguments)
    assert found == status and words in said
    assert "0.800x geometric mean of only 1 of 2" in squeezed(said)
    assert tilebench("report", "--store", tmp_path)[0] == status


def test_a_night_gets_its_report_even_if_a_script_fails(
    recorded, tilebench, nights, tmp_path, monkeypatch
):
    (script, *store), runs, _ = recorded
    monkeypatch.setattr(cli, "_execute", lambda *_, **__: (0, nights.write(nights.kernel())))
    command = "nightly", *store, "-w", "add-f32", "--profile", f"'{script}' --layers 2"
    assert tilebench(*command)[0] == 0
    assert "model.py --layers 2" in (tmp_path / "report.md").read_text()
    runs["tinytriton", ""] = {}
    status, said = tilebench(*command)
    assert status == 2 and "launched no kernel" in said
    assert "Commit c2 on" in (tmp_path / "report.md").read_text()


def test_ablate_alone_means_each(recorded, tilebench):
    script, *rest = recorded[0]
    for arguments in ([script, *rest, "--ablate"], ["--ablate", script, *rest]):
        assert "ping-pong" in tilebench("profile", *arguments)[1]


def test_a_missing_script_is_named(tilebench, tmp_path):
    status, said = tilebench("profile", "nowhere.py", "--store", tmp_path)
    assert status == 2 and "there is no script nowhere.py" in said


SCRIPT = """
import sys
import numpy as np
import triton
import triton.language as tl

@triton.autotune([triton.Config({"BLOCK": 64}), triton.Config({"BLOCK": 128})], key=[])
@triton.jit
def double(x, out, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, 2 * tl.load(x + i))

x = np.random.rand(1024)
for _ in range(int(sys.argv[2])):
    double[lambda meta: (1024 // meta["BLOCK"],)](x, np.empty_like(x))
raise ValueError("at the end")
"""


def test_a_script_keeps_its_arguments_and_what_it_did_before_it_failed(tilebench, tmp_path):
    (script := tmp_path / "my script.py").write_text(SCRIPT)
    options = "--backend", "cpu", "--store", tmp_path, "--ablate", "all"
    status, said = tilebench("profile", script, "--times", "3", *options)
    assert status == 1 and "ValueError: at the end" in said
    rows = load_history(tmp_path).query("point == 'double'")
    assert list(rows.disabled) == ["", "all"] and list(rows.calls) == [3, 3]
    assert (rows.seconds > 0).all() and rows.distance.iloc[1] == 0


def test_a_production_workload_is_timed_in_steps(tilebench, tmp_path):
    pytest.importorskip("liger_kernel")
    script = Path(__file__).parents[1] / "production/run.py"
    options = "--backend", "cpu", "--store", tmp_path
    assert tilebench("profile", *options, script, "--small", "liger-swiglu")[0] == 0
    rows = load_history(tmp_path)
    assert list(rows.point) == ["_swiglu_forward_kernel", "_swiglu_backward_kernel"]
    assert {(r.workload, r.calls, len(r.rounds)) for r in rows.itertuples()} == {
        ("liger-swiglu", 1, 9)
    }
