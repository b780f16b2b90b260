"""The course's compiler is right with any optimisation off, and refuses what it cannot do."""

import importlib
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

GUIDE = Path(__file__).parents[3] / "docs" / "guide"


@pytest.fixture(scope="module")
def mini():
    sys.path.insert(0, str(GUIDE))
    names = {}
    for module in ("compiler", "ptx", "step02_interpreter", "step05_shared", "values"):
        names |= vars(importlib.import_module(f"mini.{module}"))
    sys.path.remove(str(GUIDE))
    return SimpleNamespace(**names)


def arrays(mini, **sizes):
    rng = np.random.default_rng(0)
    halves = {name: rng.normal(size=size).astype(np.float16) for name, size in sizes.items()}
    return {name: mini.Array("f16", values.tolist()) for name, values in halves.items()}


@pytest.mark.parametrize(
    ("file", "name", "sizes", "numbers"),
    [
        (
            "kernels.py",
            "transpose",
            {"x": 384, "out": 384},
            {"m": 16, "n": 24, "ROWS": 16, "COLUMNS": 32},
        ),
        (
            "mini/step14_attention.py",
            "attention",
            {"q": 320, "k": 384, "v": 384, "out": 320},
            {"m": 20, "n": 24, "D": 16, "ROWS": 32, "STEP": 16},
        ),
    ],
)
def test_any_optimisation_may_be_off(mini, file, name, sizes, numbers):
    source, expected = (GUIDE / file).read_text("utf-8"), arrays(mini, **sizes) | numbers
    mini.interpret(mini.tile_ir(source, name, expected), (1,), expected)
    for off in [*([each] for each in mini.OPTIMISATIONS), mini.OPTIMISATIONS]:
        arguments = arrays(mini, **sizes) | numbers
        kernel = mini.thread_ir(mini.tile_ir(source, name, arguments), 1, off=frozenset(off))
        mini.simulate(kernel, (1,), arguments)
        assert arguments["out"].values == pytest.approx(expected["out"].values, abs=2e-3), off


def test_matmul_has_mma_and_background_copies_in_its_ptx(mini):
    arguments = arrays(mini, a=0, b=0, out=0) | {"m": 64, "n": 64, "depth": 64}
    arguments |= {"ROWS": 64, "COLUMNS": 32, "STEP": 32}
    source = (GUIDE / "kernels.py").read_text("utf-8")
    ptx = mini.to_ptx(mini.thread_ir(mini.tile_ir(source, "matmul", arguments)))
    assert ptx.count("mma.sync.aligned.m16n8k16") == 8
    assert "cp.async.cg.shared.global" in ptx


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("if n: pass", "line 2: `if n:` is not in this compiler's language"),
        ("tl.sqrt(n)", "`tl.sqrt` is not one of"),
        ("y = n << 1", "no operator LShift"),
        ("tl.arange(0, n)", "constexpr bounds"),
        ("tl.arange(0, 12)", "powers of two"),
        ("y = n * 0.5", "`mul` does not take i32 and f32"),
        ("y = 1 // 0", "line 2: .*by zero"),
        ("y = tl.arange(0, 4) + tl.arange(0, 8)", "do not fit"),
        ("tl.store(x + 1, tl.load(x))", "`x` is both loaded and stored"),
        ("for i in range(0, 8, n): y = i", "positive constexpr"),
        ("for i in range(0, 8, 1, 1): y = i", "must be `for NAME in range"),
        ("p = x + tl.arange(0, 4)\n for i in range(n): p += 4", "cannot be carried"),
    ],
)
def test_what_is_outside_the_language_is_refused(mini, body, message):
    with pytest.raises(mini.KernelError, match=message):
        mini.thread_ir(mini.tile_ir(f"def f(x, n):\n {body}", "f", arrays(mini, x=4) | {"n": 3}))
