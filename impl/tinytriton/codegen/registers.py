"""Constants, thread and block numbers, and ops that only move registers."""

from __future__ import annotations

from typing import Any

import numpy as np

from tinytriton.codegen.casts import float_literal
from tinytriton.codegen.emitter import Emitter, spread, translates
from tinytriton.codegen.integers import wrap
from tinytriton.codegen.packing import Registers
from tinytriton.codegen.writer import Register
from tinytriton.ir.core import Op
from tinytriton.ir.types import Element
from tinytriton.numerics import numpy_dtype
from tinytriton.targets import WARP_SIZE

_SHUFFLES = {"idx": "idx", "xor": "bfly", "up": "up", "down": "down"}


def _literal(value: Any, element: Element) -> Register:
    if element.kind != "float":
        return wrap(int(value), element.bits)
    if element.bits < 32 and value == 0 and not np.signbit(value):  # which spares `ml_dtypes`
        return 0
    with np.errstate(all="ignore"):
        number = np.array(value, np.float64).astype(numpy_dtype(element))
    return (
        float_literal(float(number))
        if element.bits >= 32
        else int(number.view(f"i{element.bytes}"))
    )


@translates("const")
def _const(e: Emitter, op: Op) -> Registers:
    value, element = op.attrs["value"], op.result.type.element
    return [_literal(v, element) for v in (value if isinstance(value, tuple) else (value,))]


def _thread(e: Emitter) -> Register:
    thread = e.special("tid.x", e.kernel.launch.threads)
    bits = (1 << (len(e.role) * WARP_SIZE - 1).bit_length()) - 1
    if e.role.start * WARP_SIZE & bits:
        return e.integers.know(e.writer.pure(f"sub i32 {thread}, {e.role.start * WARP_SIZE}"), bits)
    return e.integers.and_(thread, bits, 32)


def uniform_warp(e: Emitter) -> Register:
    """The shuffle tells ptxas that all lanes agree."""
    warp = e.integers.shr(_thread(e), 5, 32, False)
    if warp == 0:
        return 0
    return e.integers.know(shuffle_word(e, "idx", warp, 0), e.integers.bits(warp, 32))


@translates("thread_id", "warp_id")
def _thread_id(e: Emitter, op: Op) -> Registers:
    return [_thread(e) if op.name == "thread_id" else uniform_warp(e)]


@translates("program_id", "num_programs")
def _grid(e: Emitter, op: Op) -> Registers:
    name, axis = "ctaid" if op.name == "program_id" else "nctaid", op.attrs["axis"]
    return [e.special(f"{name}.{'xyz'[axis]}", 2**16 if axis else 2**31)]


@translates("pick")
def _pick(e: Emitter, op: Op, *arrays: Registers) -> Registers:
    joined = [register for array in arrays for register in array]
    return joined if len(joined) == 1 else [joined[index] for index in op.attrs["indices"]]


@translates("bitcast")
def _bitcast(e: Emitter, op: Op, xs: Registers) -> Registers:
    source, target = op.operands[0].type.element, op.result.type.element
    xs = spread(xs, op.result.type.size * target.bits // source.bits)
    bits = e.packing.repack(e.packing.as_integers(xs, source), source.bits, target.bits)
    return e.packing.from_integers(bits, target)


def shuffle_word(e: Emitter, mode: str, word: Register, lane: Register) -> Register:
    if isinstance(word, int):
        return word
    function, last = (
        f"llvm.nvvm.shfl.sync.{_SHUFFLES[mode]}.i32",
        0 if mode == "up" else WARP_SIZE - 1,
    )
    return e.writer.call("i32", function, *[("i32", x) for x in (-1, word, lane, last)])


@translates("shuffle")
def _shuffle(e: Emitter, op: Op, xs: Registers, lanes: Registers) -> Registers:
    element, count = op.result.type.element, op.result.type.size
    xs, width = e.packing.as_integers(spread(xs, count), element), element.bits

    def move(part: Registers, lane: Register) -> Registers:
        if width < 32 and len(part) == 1:
            word = shuffle_word(e, op.attrs["mode"], e.integers.resize(part[0], width, 32), lane)
            return [e.integers.resize(word, 32, width)]
        words = [
            shuffle_word(e, op.attrs["mode"], x, lane) for x in e.packing.repack(part, width, 32)
        ]
        return e.packing.repack(words, 32, width)[: len(part)]

    if len(set(lanes)) == 1 and width > 1:
        return e.packing.from_integers(move(xs, lanes[0]), element)
    moved = [move([x], lane)[0] for x, lane in zip(xs, spread(lanes, count), strict=True)]
    return e.packing.from_integers(moved, element)


@translates("variable")
def _variable(e: Emitter, op: Op, initial: Registers) -> tuple[Any]:
    """Cells on the stack, which LLVM turns back into registers."""
    type, units = e.packing.to_units(spread(initial, op.result.type.size), op.result.type.element)
    cells = [(type, e.writer.alloca(type)) for _ in units]
    _store_cells(e, cells, units)
    return (cells,)


def _store_cells(e: Emitter, cells: list[tuple[str, str]], units: Registers) -> None:
    for (type, cell), unit in zip(cells, units, strict=True):
        e.writer.do(f"store {type} {unit}, ptr {cell}")


@translates("get")
def _get(e: Emitter, op: Op, cells: list[tuple[str, str]]) -> Registers:
    units: Registers = [e.writer.value(f"load {type}, ptr {cell}") for type, cell in cells]
    return e.packing.from_units(units, op.result.type.element, op.result.type.size)


@translates("set")
def _set(e: Emitter, op: Op, cells: list[tuple[str, str]], xs: Registers) -> None:
    type = op.operands[0].type
    _store_cells(e, cells, e.packing.to_units(spread(xs, type.size), type.element)[1])
