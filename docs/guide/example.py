"""Each lesson's example, through your compiler: python example.py STEP

Change them as you like. Until you have written a step, the reference stands in for it.
"""

from __future__ import annotations

import ast
import math
import re
import sys
from pathlib import Path
from typing import Any

from mini.compiler import thread_ir, tile_ir
from mini.ir import Kernel, Type, listing, walk
from mini.lowering import Layout
from mini.ptx import to_llvm, to_ptx
from mini.step01_instructions import translate
from mini.step02_interpreter import run_program
from mini.step05_shared import simulate, wavefronts
from mini.step06_registers import blocked
from mini.step08_loops import hoist
from mini.step09_tiles import SharedTile, cost, down_columns
from mini.step10_simplifying import cse, dce, fold
from mini.step11_alignment import facts, plan_accesses
from mini.step12_pipelining import pipeline
from mini.step13_tensor_cores import row_layout
from mini.step15_measurement import sample, summarise
from mini.values import Array, bind

KERNELS = Path(__file__).with_name("kernels.py").read_text("utf-8")


def numbers(count: int, dtype: str = "f32") -> Array:
    return Array(dtype, list(range(count)))


def show(text: str, pattern: str) -> None:
    """Print the lines that match."""
    for line in text.splitlines():
        if re.search(pattern, line):
            print(line.replace("\t", " ").rstrip())


def counts(name: str, arguments: dict[str, Any], kinds: str, off: str = "", warps: int = 1) -> str:
    kernel = thread_ir(tile_ir(KERNELS, name, arguments), warps, off=frozenset(off.split()))
    found = simulate(kernel, (1,), arguments)
    return ", ".join(f"{kind}: {found[kind]}" for kind in kinds.split())


def step1() -> None:
    for source in [
        "def f(a, b, c): y = a * b + c",
        "def f(a: tl.constexpr, b: tl.constexpr, c): y = a * b + c",
    ]:
        (function,) = ast.parse(source).body
        assert isinstance(function, ast.FunctionDef)
        print(source, listing(translate(function, {"a": 2, "b": 3, "c": 4})), "", sep="\n")
    print("double, with BLOCK = 4")
    print(listing(tile_ir(KERNELS, "double", {"x": numbers(4), "out": numbers(4), "BLOCK": 4})))


def step2() -> None:
    arguments = {"x": Array("i32", [10, 11, 12, 13, 14, 15]), "out": numbers(8, "i32"), "n": 6}
    kernel = tile_ir(KERNELS, "pad", arguments | {"BLOCK": 4})
    values = {param: [value] for param, value in bind(arguments, kernel.params).items()}
    run_program(kernel.body, values, (1, 0, 0))
    for line, op in zip(listing(kernel).splitlines(), kernel.body[3:], strict=True):
        print(f"{line:36}{values[op] or ''}".rstrip())


def _doubling(block: int) -> Kernel:
    arguments = {"x": numbers(block), "out": numbers(block), "BLOCK": block}
    return thread_ir(tile_ir(KERNELS, "double", arguments), 1, off=frozenset(["vectorize"]))


def step3() -> None:
    for layout in [Layout(64, (1, 2, 4, 8, 16)), Layout(4, (1, 2, 0, 0, 0))]:
        print(f"{layout}: thread 5 holds {[layout.first(5) + x for x in layout.offsets]}")
    lines = listing(_doubling(64), brief=True).splitlines()
    print(*lines[:6], "...", *lines[-12:], sep="\n")


def step4() -> None:
    kernel = _doubling(32)
    show(listing(kernel, brief=True), "f32|store")
    print()
    show(to_llvm(kernel), "getelementptr|float")
    print()
    show(re.sub(r"%(r|rd|f)\d+", r"%\1", to_ptx(kernel)), r"wide|s64|(ld|st)\.global|f32")


def step5() -> None:
    arguments = {"x": numbers(64), "out": numbers(64), "step": 3, "BLOCK": 64}
    show(listing(thread_ir(tile_ir(KERNELS, "hop", arguments), 2), brief=True), "shared|barrier")
    for step in (1, 2, 3):
        addresses = [lane * step % 64 * 4 for lane in range(32)]
        print(f"step {step}: warp 0 needs {wavefronts(addresses)} wavefronts to read")


def step6() -> None:
    for width in (1, 4):
        layout = blocked(256, 32, width)
        print(f"width {width}: thread 1 holds {[layout.first(1) + x for x in layout.offsets]}")
    arguments = {"x": numbers(256), "out": numbers(256), "BLOCK": 256}
    for off in ("vectorize", ""):
        print(counts("double", arguments, "load load_wide sectors", off))


def step7() -> None:
    arguments = {"x": numbers(256, "i32"), "out": numbers(1, "i32"), "BLOCK": 8}
    text = listing(thread_ir(tile_ir(KERNELS, "total", arguments), 1), brief=True)
    print(text[text.rindex("\n", 0, text.index("load")) + 1 :])
    for off in ("", "shuffle"):
        found = counts("total", arguments | {"BLOCK": 256}, "shuffle barrier", off, warps=2)
        print(f"256 elements, 2 warps, {'no shuffles' if off else 'shuffles'}: {found}")


def step8() -> None:
    arguments = {"x": numbers(1024), "out": numbers(1), "n": 1024, "scale": 0.5, "BLOCK": 32}
    kernel = tile_ir(KERNELS, "long_sum", arguments)
    kernel.body = hoist(kernel.body)
    print(listing(kernel, brief=True))
    for off in ("licm", ""):
        print(
            "not hoisted:" if off else "hoisted:",
            counts("long_sum", arguments, "instructions exp", off),
        )


def step9() -> None:
    across, down = blocked(1024, 128), down_columns((32, 32), 128, 1)
    for padding in (0, 1):
        shared = SharedTile(Type("f32", (32, 32)), padding)
        print(f"padding {padding}: {cost(shared, across)} to write, {cost(shared, down)} to read")
    arguments = {"x": numbers(1024), "out": numbers(1024), "m": 32, "n": 32}
    for off in ("coalesce", "padding", ""):
        found = counts(
            "transpose", arguments | {"ROWS": 32, "COLUMNS": 32}, "sectors wavefronts", off
        )
        print(f"{'no ' + off if off else 'all on':12}{found}")


def step10() -> None:
    arguments = {"x": numbers(32), "out": numbers(32), "SCALE": 1, "BLOCK": 32}
    kernel = tile_ir(KERNELS, "wasteful", arguments)
    for run in (None, fold, cse, dce):
        kernel.body = run(kernel.body) if run else kernel.body
        title = f"after {run.__name__}" if run else "at first"
        print(f"{title:12}", *(op.name for op in kernel.body if op.type.dtype == "f32"))
    for off in ("fold cse dce", ""):
        print(
            "all three",
            "off:" if off else "on:",
            counts("wasteful", arguments, "instructions", off),
        )


def step11() -> None:
    for stride, n in [(1008, 1000), (1004, 1000), (1001, 1000), (1008, 998)]:
        arguments = {"x": Array("f16", []), "out": Array("f16", []), "stride": stride, "n": n}
        kernel = tile_ir(KERNELS, "copy_rows", arguments | {"BLOCK": 1024})
        plan_accesses(kernel.body, 32, frozenset())
        load = next(op for op in kernel.body if op.name.startswith("load"))
        print(f"stride {stride}, n {n}: pointers {facts(load.args[0], 0)}, width {load.attr.width}")


def _matmul() -> Kernel:
    arguments: dict[str, Any] = {name: Array("f16", []) for name in ("a", "b", "out")}
    arguments |= {"m": 32, "n": 32, "depth": 128, "ROWS": 32, "COLUMNS": 32, "STEP": 32}
    return tile_ir(KERNELS, "matmul", arguments)


def step12() -> None:
    kernel = _matmul()
    plan_accesses(kernel.body, 32, frozenset())
    kernel.body = pipeline(kernel.body, 3)
    outline = re.sub(r" (%|: |\{\().*", "", re.sub(r"%\d+ = ", "", listing(kernel)))
    show(outline, "ring|copy|commit|wait|barrier|for|read|dot")


def step13() -> None:
    layout = row_layout((16, 16), 32)
    print("lane 6 holds", [divmod(layout.first(6) + offset, 16) for offset in layout.offsets])
    for off in (frozenset[str](), frozenset(["tensor-cores"])):
        loop = next(op for op in thread_ir(_matmul(), 1, off=off).body if op.name == "for")
        names = [op.name for op in walk(loop.body) if op.type.dtype == "f32"]
        print(f"in one turn: {names.count('mma')} mma, {names.count('mul')} mul")


def step14() -> None:
    from mini.step14_attention import absorb  # it needs TinyTriton, and steps 1 and 2 must not

    peak, total, acc = -math.inf, 0.0, 0.0
    for scores, values in [([1.0, 2.0], [10.0, 20.0]), ([4.0, 3.0], [40.0, 30.0])]:
        peak, total, acc = absorb(peak, total, acc, scores, values, exp=lambda x: 2**x)
        print(f"peak {peak}, total {total}, acc {acc}")
    print(f"result {acc / total:.3f}")


def step15() -> None:
    """A pretend GPU, whose first run takes 500, and each later one longer than the last."""
    clock = iter([500.0, *range(101, 112)])
    print("a, then b:", *(sum(next(clock) for _ in range(4)) / 4 for _ in "ab"))
    clock = iter([500.0, *range(101, 112)])
    samples = sample(dict.fromkeys("ab", lambda: next(clock)), rounds=4)
    print("in turn:  ", *(summarise(times).median for times in samples.values()))


if __name__ == "__main__":
    if len(sys.argv) != 2 or f"step{sys.argv[1]}" not in globals():
        print("usage: python example.py STEP, where STEP is 1 to 15", file=sys.stderr)
        sys.exit(2)
    globals()[f"step{sys.argv[1]}"]()
