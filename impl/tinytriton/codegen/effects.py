"""Assertions and prints, which call the driver's routines, and special registers."""

from __future__ import annotations

import math

from tinytriton.codegen.casts import convert
from tinytriton.codegen.emitter import Emitter, spread, translates
from tinytriton.codegen.packing import Registers
from tinytriton.codegen.writer import Register
from tinytriton.ir.core import Op
from tinytriton.ir.types import F64, Element

_DIGITS = {8: 3, 16: 5, 32: 9, 64: 17}  # that tell any two floats of that width apart


@translates("assert")
def _assert(e: Emitter, op: Op, conditions: Registers) -> None:
    writer, where = e.writer, op.location.user if op.location else None
    with writer.only_if(e.integers.xor(e.masks.all_of(conditions), 1, 1)):
        writer.call(
            "void",
            "__assertfail",
            ("ptr", writer.string(op.attrs["message"])),
            ("ptr", writer.string(where.file if where else "")),
            ("i32", where.line if where else 0),
            ("ptr", writer.string(e.kernel.name)),
            ("i64", 1),
        )


def _conversion(element: Element, hexadecimal: bool) -> str:
    if hexadecimal or element.kind == "pointer":
        return f"0x%0{2 * element.bytes}llx"
    return {"float": f"%.{_DIGITS.get(element.bits)}g", "int": "%lld"}.get(element.kind, "%llu")


def _printed(e: Emitter, x: Register, element: Element, hexadecimal: bool) -> Register:
    if element.kind == "float" and not hexadecimal:
        return e.packing.as_integers(convert(e, [x], element, F64), F64)[0]
    signed = element.kind == "int" and not hexadecimal
    return e.integers.resize(e.packing.as_integers([x], element)[0], element.bits, 64, signed)


@translates("print")
def _print(e: Emitter, op: Op, *operands: Registers) -> None:
    writer, integers, shape, hexadecimal = e.writer, e.integers, op.attrs["shape"], op.attrs["hex"]
    elements = [value.type.element for value in op.operands[2:-3]]
    words = [
        "pid (%lld, %lld, %lld)",
        f"idx ({', '.join(['%lld'] * len(shape))})" if shape else "",
        op.attrs["prefix"].strip().replace("%", "%%"),
        *(_conversion(element, hexadecimal) for element in elements),
    ]
    template = writer.string(" ".join(filter(None, words)) + "\n")
    buffer, count = (
        writer.alloca(f"[{3 + len(shape) + len(elements)} x i64]"),
        max(map(len, operands)),
    )
    for mask, index, *values in zip(*(spread(xs, count) for xs in operands), strict=True):
        with writer.only_if(mask):
            numbers = values[-3:]
            for axis, size in enumerate(shape):
                shift = math.prod(shape[axis + 1 :]).bit_length() - 1
                numbers.append(integers.and_(integers.shr(index, shift, 32, False), size - 1, 32))
            fields = [integers.resize(x, 32, 64) for x in numbers]
            fields += [
                _printed(e, x, t, hexadecimal) for x, t in zip(values, elements, strict=False)
            ]
            for position, field in enumerate(fields):
                slot = writer.pure(f"getelementptr i64, ptr {buffer}, i32 {position}")
                writer.do(f"store i64 {field}, ptr {slot}")
            writer.call("i32", "vprintf", ("ptr", template), ("ptr", buffer), pure=False)


@translates("special")
def _special(e: Emitter, op: Op) -> Registers:
    asm, bits = e.asm(), op.result.type.element.bits
    return asm.emit(f"mov.u{bits} {asm.result(f'i{bits}')}, %{op.attrs['register']};")
