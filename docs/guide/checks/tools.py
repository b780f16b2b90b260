"""What the checks share. `mini` is the reader's workspace."""

import ast
import math
import textwrap
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

from mini.compiler import thread_ir, tile_ir
from mini.ir import KernelError, Op, Type
from mini.lowering import RULES, Lowering
from mini.machine import INSTRUCTIONS, SharedMemory, Warp
from mini.step01_instructions import translate
from mini.step03_threads import run_warp
from mini.step05_shared import run_block, simulate

KERNELS = (Path(__file__).parents[1] / "kernels.py").read_text("utf-8")


class Wrong(Exception):
    """The reader's answer is wrong. The message says how."""


def need(condition, message):
    if not condition:
        raise Wrong(message)


def _short(value):
    text = repr(value)
    return text if len(text) <= 160 else f"{text[:160]} ..."


def same(what, got, expected, hint=""):
    if got == expected:
        return
    if isinstance(got, list) and isinstance(expected, list) and len(got) == len(expected) > 8:
        at = next(i for i, pair in enumerate(zip(got, expected, strict=True)) if pair[0] != pair[1])
        what, got, expected = f"{what}, at position {at}", got[at], expected[at]
    raise Wrong(f"{what}: expected {_short(expected)}, got {_short(got)}\n{hint}".strip())


def close(what, got, expected, hint="", within=1e-3):
    for at, (x, y) in enumerate(zip(got, expected, strict=True)):
        message = f"{what}, at position {at}: expected {y:.5g}, got {x:.5g}\n{hint}"
        need(math.isclose(x, y, abs_tol=within), message)


@contextmanager
def hinting(hints):
    """Adds advice to an error whose text holds one of the keys of `hints`."""
    try:
        yield
    except NotImplementedError:
        raise
    except Exception as error:
        text = str(error) if isinstance(error, Wrong) else f"{type(error).__name__}: {error}"
        for words, hint in hints.items():
            if words in text:
                raise Wrong(f"{text}\n{hint}").with_traceback(error.__traceback__) from None
        raise


def refused(action, message):
    try:
        action()
    except KernelError:
        return
    except KeyError:
        pass
    raise Wrong(message)


def snippet(body, **arguments):
    """The tile IR of some statements. A name in capitals is a constexpr."""
    params = ", ".join(f"{name}: tl.constexpr" if name.isupper() else name for name in arguments)
    source = f"def example({params}):\n{textwrap.indent(textwrap.dedent(body), '    ')}"
    return translate(ast.parse(source).body[0], arguments)


def run(name, grid, arguments, source=KERNELS, off=(), **options):
    kernel = thread_ir(tile_ir(source, name, arguments), off=frozenset(off), **options)
    return simulate(kernel, grid, arguments)


def lowering(threads, off=()):
    return Lowering(threads, {}, frozenset(off))


def _lower_given(low, op, layout):
    firsts, type = [layout.first(thread) for thread in range(low.threads)], Type(op.type.dtype)
    return {
        offset: low.emit("given", [], type, [op.attr[first + offset] for first in firsts])
        for offset in layout.offsets
    }


RULES["given"] = _lower_given
INSTRUCTIONS["given"] = lambda warp, op, args: op.attr[32 * warp.number :][:32]


def given(low, dtype, elements, shape=None):
    """A tile with these elements, which `low` can have in any layout."""
    op = Op("given", [], Type(dtype, shape or (len(elements),)), list(elements))
    low.lower([op])
    return op


def execute(low):
    """Run what has been emitted. Returns each instruction's value in every thread, and counts."""
    shared, counts = SharedMemory(low.shared_bytes), Counter()
    warps = [Warp(number, (0, 0, 0), shared, counts) for number in range(low.threads // 32)]
    run_block([run_warp(warp, low.ops) for warp in warps], shared)
    is_inside = all(address >= low.reserved_bytes for address in shared.cells)
    need(is_inside, "Bytes before the scratch were written: add what `low.scratch` returns.")
    values = {op: [x for warp in warps for x in warp.values[op]] for op in warps[0].values}
    return values, counts


def holds(low, registers, layout, elements, what, hint=""):
    """Every thread must hold its part of `elements`."""
    need(isinstance(registers, dict), f"{what}: expected a dict of Ops, got {_short(registers)}")
    same(f"{what}: the result's keys", sorted(registers), layout.offsets, "They are its offsets.")
    values, counts = execute(low)
    for offset, op in registers.items():
        need(isinstance(op, Op), f"{what}: a register must be an Op, not {_short(op)}")
        for thread, got in enumerate(values[op]):
            index = layout.first(thread) + offset
            same(f"{what}: element {index}, in thread {thread}", got, elements[index], hint)
    return counts


BARRIERS = {
    "written, then read": "Put a barrier after the stores, before the first load.",
    "read, then overwritten": "The scratch space is reused: put a barrier before the stores too.",
    "misaligned": "Shared addresses count bytes: multiply an index by the element's size.",
    "no element was written": "The loads and the stores disagree on where an element lies.",
    "bytes asked for": "Ask `low.scratch` for enough bytes, and add what it returns to addresses.",
}
