"""For each step, the blank fails, the reference passes, and a wrong answer is told why."""

import ast
import os
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

GUIDE = Path(__file__).parents[3] / "docs" / "guide"
STEPS = range(1, 16)

# A step, some of its answer, a plausible mistake in its place, and words that must be printed.
MISTAKES = [
    (
        1,
        "type(node.op)], left, right)",
        "type(node.op)], right, left)",
        "left operand is the first",
    ),
    (
        1,
        "[stretch(front, left, shape), stretch(front, right, shape)]",
        "[left, right]",
        "`stretch` each",
    ),
    (1, "left, like=right)", "left)", "with the other one as `like`"),
    (1, "Type(result_dtype(name, left, right), shape)", '"i32"', "must be a Type"),
    (1, "left, right = right, left", "pass", "the pointer comes first"),
    (
        2,
        "pointer.read() if on else other",
        "[other, pointer.read()][on]",
        "must not be used at all",
    ),
    (2, "range(op.attr, op.attr + op.type.size)", "range(op.type.size)", "starts at `op.attr`"),
    (3, "warp.number * LANES + lane", "lane", "warp 2 has threads 64 to 95"),
    (3, "op.attr + offset", "op.attr", "plus its offset"),
    (3, "Type(op.type.dtype), op.attr", "op.type, op.attr", "works on scalars"),
    (3, 'low.arithmetic("add", first, op.attr + offset)', "first + offset", "Emit an instruction"),
    (
        4,
        "%{label}.on, label %{label}.end",
        "%{label}.end, label %{label}.on",
        "first label if true",
    ),
    (4, "[{other}, %{label}]", "[{other}, %{label}.end]", "jumps straight to its own"),
    (4, '        f"br label %{label}.end",\n', "", "must end with a `br`"),
    (4, '"idiv": "sdiv"', '"idiv": "udiv"', "An i32 is signed"),
    (4, "{llvm_type(Type(op.type.element))}", "i8", "that of one element"),
    (4, "fcmp une", "fcmp one", "With a NaN only != is true"),
    (5, 'low.emit("barrier", [])\n    return', "return", "barrier after the stores"),
    (5, 'low.emit("barrier", [])\n    for', "for", "barrier before the stores too"),
    (5, 'next(warp, "finished") != "finished"', "list(warp) is None", "Advance each warp once"),
    (
        5,
        "{address // 4 for address in addresses}",
        "[a // 4 for a in addresses]",
        "different words",
    ),
    (5, "low.scratch(layout.size * size)", "low.scratch(layout.size * size) * 0", "add what"),
    (5, "    shared.was_read.add(address)\n", "", "adds its address to `was_read`"),
    (6, "len(other) * BYTES", "BYTES", "align to the whole vector"),
    (6, "weight if weight < size else 0", "weight", "past the tile is 0"),
    (6, "masks[run[0]], other]", "masks[0], other]", "its own mask"),
    (7, "weight == 0 or ", "", "that partner has a copy"),
    (7, "distance < LANES and ", "", "cannot leave its warp"),
    (7, " or reduced_index(op, weight) != 0", "", "reduced_index is not 0"),
    (7, "(low, totals, distance)", "(low, totals, weight)", "whatever the bit's weight"),
    (8, "front.names = after\n", "pass\n", "must stand for its carry"),
    (8, "inner.name in PURE and ", 'inner.name != "for" and ', "only what is in PURE"),
    (8, "{op, *op.carried}, []", "{*op.carried}, []", "What uses the counter"),
    (9, "n % rows * columns + n // rows", "n % columns * rows + n // columns", "row n % rows"),
    (9, "cost(tile, source) + cost(tile, target)", "cost(tile, target)", "Count both"),
    (9, "shared.mine(low, source)", "shared.mine(low, target)", "Write in `source`"),
    (9, "low.pack([tile[offset] for offset in run])", "tile[run[0]]", "moves as one vector"),
    (10, '"mul" and 0 in known and is_integer', '"mul" and 0 in known', "Infinity times 0.0"),
    (10, "op.body, dict(seen)", "op.body, seen", "a copy of `seen`"),
    (10, "repr(op.attr)", "op.attr", "0.0 == -0.0"),
    (11, "a.divides_all * b.divides_all", "a.divisor * b.divisor", "16 does not divide 17"),
    (11, "pointers.divisor, mask_run,", "pointers.divisor,", "only one mask"),
    (12, "attr=stages - 2", "attr=stages - 1", "at most stages - 2 groups"),
    (12, "    code.ops.append(loop)\n", "", "Append `loop`"),
    (12, "ring, slot(counter))", "ring, 0)", "emit a `const`"),
    (12, "attr=stages - 2", "attr=0", "right, but slow"),
    (12, 'code.emit("barrier", [])\n        start_turn', "start_turn", "barrier after the wait"),
    (
        13,
        "[2 * columns, 4 * columns, 1, 2, 4]",
        "[2, 4, columns, 2 * columns, 4 * columns]",
        "move 2 and 4 rows",
    ),
    (13, "row * columns if row < rows else 0", "row * columns", "has weight 0"),
    (
        13,
        "[acc[offset] for",
        "[low.registers(start, layout)[offset] for",
        "accumulator of the next",
    ),
    (14, "max(peak, *scores)", "max(scores)", "The peak never falls"),
    (14, "scores - new_peak[:, None]", "scores - new_peak", "Use `[:, None]`"),
    (14, "acc * fade[:, None]", "acc", "fade both"),
    (14, 'tl.where(j[None, :] < n, scores, -float("inf"))', "scores", "make its score -inf"),
    (14, 'tl.full((ROWS,), -float("inf"),', "tl.full((ROWS,), 0.0,", "must start at -inf"),
    (15, "        run()\n", "        pass\n", "warm each version up"),
    (15, "reversed(names) if turn % 2 else names", "names", "reverse the order"),
    (15, "None if overlap or", "None if", "ranges overlap"),
    (15, "        poison()\n", "", "`poison` before every launch"),
    (15, "not all(abs(got - right) <=", "any(abs(got - right) >", "comparison with a NaN"),
]


def python(*arguments):
    environment = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    return done.returncode, done.stdout + done.stderr


def learn(*arguments):
    return python(GUIDE / "learn.py", *arguments)


def module(workspace, step):
    (path,) = workspace.glob(f"mini/step{step:02}*.py")
    return path


@pytest.fixture(scope="module")
def workspaces(tmp_path_factory):
    folder = tmp_path_factory.mktemp("my course")
    assert learn("start", folder / "blank")[0] == 0
    assert learn("start", folder / "solved", "--solved")[0] == 0
    return folder


@pytest.fixture
def blank(workspaces, tmp_path):
    return shutil.copytree(workspaces / "blank", tmp_path / "work")


def answer(workspaces, step):
    return module(workspaces / "solved", step).read_text("utf-8")


@pytest.mark.parametrize("step", STEPS)
def test_the_blank_fails(workspaces, step):
    status, output = learn("check", workspaces / "blank", step)
    assert status == 1, output
    assert "not written yet" in output
    assert "ok  " not in output


@pytest.mark.parametrize("step", STEPS)
def test_the_reference_passes(workspaces, step):
    status, output = learn("check", workspaces / "solved", step)
    assert status == 0, output
    assert "stands in" not in output
    assert ("compiled" in output) == (4 <= step <= 14)


@pytest.mark.parametrize(("step", "right", "wrong", "advice"), MISTAKES)
def test_a_mistake_is_pointed_out(workspaces, blank, step, right, wrong, advice):
    source = answer(workspaces, step)
    assert source.count(right) == 1
    module(blank, step).write_text(source.replace(right, wrong), "utf-8")
    status, output = learn("check", blank, step)
    assert status == 1, output
    assert advice in output


def test_each_step_has_two_mistakes():
    counts = Counter(step for step, *_ in MISTAKES)
    assert all(counts[step] >= 2 for step in STEPS)


def test_the_first_two_steps_need_only_python(workspaces):
    for path in GUIDE.rglob("*.py"):
        ast.parse(path.read_text("utf-8"), feature_version=(3, 10))
    bare = ("-E", "-S", GUIDE / "learn.py", "check", workspaces / "solved")
    assert [python(*bare, step)[0] for step in (1, 2, 3)] == [0, 0, 2]
    assert python("-E", "-S", workspaces / "solved" / "example.py", 2)[0] == 0


def test_the_reference_stands_in_for_skipped_and_later_steps(workspaces, blank):
    module(blank, 2).write_text(answer(workspaces, 2), "utf-8")
    module(blank, 9).write_text("half written(", "utf-8")
    status, output = learn("check", blank, 2)
    assert status == 0, output
    assert "stands in for step 1." in output


def test_an_earlier_answer_is_used(workspaces, blank):
    module(blank, 2).write_text(answer(workspaces, 2), "utf-8")
    module(blank, 1).write_text("half written(", "utf-8")
    status, output = learn("check", blank, 2)
    assert status == 1
    assert "step01_instructions.py" in output
    module(blank, 1).unlink()
    assert learn("check", blank, 2)[0] == 0
    assert learn("check", blank, 1)[0] == 2


def test_an_answer_saved_on_windows_passes(workspaces, blank):
    module(blank, 1).write_text(answer(workspaces, 1), "utf-8-sig", newline="\r\n")
    assert learn("check", blank, 1)[0] == 0


def test_work_is_never_overwritten(blank, tmp_path):
    module(blank, 1).write_text("mine")
    status, output = learn("start", blank)
    assert (status, module(blank, 1).read_text()) == (2, "mine")
    assert "not empty" in output
    assert learn("check", tmp_path, 1)[0] == 2
    assert learn("check", blank, 16)[0] == 2
