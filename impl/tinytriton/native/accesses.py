"""Loads, stores and atomics. A lane that is masked off is never touched.

A vector whose mask is all true and whose addresses are neighbours takes one plain instruction. Any
other goes lane by lane, with the masked lanes pointed at a spare cell.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

from tinytriton.ir.core import Op, constant_of
from tinytriton.ir.types import I64
from tinytriton.ir.views import Access, named
from tinytriton.native.arithmetic import PLAIN_OPS
from tinytriton.native.buffers import Buffer
from tinytriton.native.casts import bits_of, is_narrow
from tinytriton.native.elements import Elements
from tinytriton.native.indices import Index
from tinytriton.native.streaming import ALIGNMENT
from tinytriton.native.strides import Stride, stride_of
from tinytriton.native.vectors import Code, Vector, llvm_type

_ORDERINGS = {"relaxed": "monotonic"}


def load(elements: Elements, op: Op, index: Index) -> Vector:
    code, access, width = elements.code, Access(op), elements.width
    element, mask = op.result.type.element, elements.at(access.mask, index)

    def other() -> list[Vector]:
        return [elements.at(access.other, index).spread(width)]

    def whole(stride: Stride) -> list[Vector]:
        count = 1 if stride.step is None else width
        return [code.load(_pointer(stride.first), element, count).spread(width)]

    def single() -> list[Vector]:
        pointer = _pointer(elements.at(access.pointers, index))
        if not op.attrs.get("volatile"):
            return [code.load(pointer, element)]
        text = f"load atomic {llvm_type(element)}, ptr {pointer} acquire, align {element.bytes}"
        return [Vector(code, code.value(text, effect=True), element)]

    def apart() -> list[Vector]:
        addresses, cells = _addresses(elements, op, index), _cells(code, other()[0])
        code.repeat(
            width, lambda at: cells.store(at, code.load(_pointer(addresses.load(at)), element))
        )
        return [mask.select(cells.load(code.constant(0), width), other()[0])]

    if width == 1:
        return code.either(mask, single, other)[0]
    _prefetch(elements, op, index)
    return _by_shape(elements, op, index, whole, lambda: code.either(mask.any(), apart, other))[0]


def store(elements: Elements, op: Op, streams: Vector | None, index: Index) -> None:
    code, access, width = elements.code, Access(op), elements.width
    values, mask = elements.at(access.values, index).spread(width), elements.at(access.mask, index)

    def apart() -> None:
        addresses, cells = _addresses(elements, op, index), _cells(code, values)
        cells.store(code.constant(0), values)
        code.repeat(width, lambda at: code.store(_pointer(addresses.load(at)), cells.load(at)))

    def whole(stride: Stride) -> None:
        pointer = _pointer(stride.first)
        if stride.step is None:
            code.store(pointer, values.lane(width - 1))
        elif streams is None:
            code.store(pointer, values)
        else:
            code.either(
                streams & (stride.first & ALIGNMENT - 1).equals(0),
                lambda: code.stream(pointer, values, ALIGNMENT),
                lambda: code.store(pointer, values),
            )

    if width == 1:
        code.when(mask, lambda: code.store(_pointer(elements.at(access.pointers, index)), values))
        return
    if streams is None:
        _prefetch(elements, op, index)
    else:
        code.when(~streams, lambda: _prefetch(elements, op, index))
    _by_shape(elements, op, index, whole, lambda: code.when(mask.any(), apart))


def _by_shape(
    elements: Elements,
    op: Op,
    index: Index,
    whole: Callable[[Stride], Sequence[Vector] | None],
    otherwise: Callable[[], Sequence[Vector] | None],
) -> list[Vector]:
    access, context = Access(op), elements.context
    is_masked = not constant_of(access.mask)
    if not context.enabled("contiguous-access") or (
        is_masked and not context.enabled("unmasked-path")
    ):
        return list(otherwise() or ())
    context.applied("contiguous-access", op.location, "neighbouring lanes take one instruction")
    if is_masked:
        context.applied("unmasked-path", op.location, "a full vector takes no mask")
    stride = stride_of(elements, access.pointers, index)
    is_whole = stride.holds & elements.at(access.mask, index).all()
    if stride.step is not None:
        is_whole &= stride.step.equals(access.pointers.type.pointee.bytes)
    return elements.code.either(is_whole, lambda: whole(stride), otherwise, likely=True)


def _prefetch(elements: Elements, op: Op, index: Index) -> None:
    """Hardware sees no pattern in the short, distant rows of a tile. This never faults."""
    context, pointers = elements.context, Access(op).pointers
    later = tuple(bit._replace(source=elements.ahead.get(bit.source, bit.source)) for bit in index)
    if (
        later != index
        and pointers.op in elements.plan.recomputed
        and context.enabled("prefetch-rows")
    ):
        address = "ptr", _pointer(stride_of(elements, pointers, later).first)
        kind = ("i32", int(op.name == "store")), ("i32", 3), ("i32", 1)
        elements.code.call("void", "llvm.prefetch.p0", address, *kind)
        context.applied("prefetch-rows", op.location, "a later row is fetched beside this one")


def _pointer(address: Vector) -> str:
    return address.code.pure(f"inttoptr {address} to ptr")


def _cells(code: Code, like: Vector) -> Buffer:
    return Buffer(code, code.alloca(like.type), like.element)


def _addresses(elements: Elements, op: Op, index: Index) -> Buffer:
    code, access = elements.code, Access(op)
    spare = Vector(code, code.pure(f"ptrtoint ptr {code.alloca('i64')} to i64"), I64)
    pointers = elements.at(access.pointers, index).view(I64).spread(elements.width)
    cells = _cells(code, pointers)
    cells.store(code.constant(0), elements.at(access.mask, index).select(pointers, spare))
    return cells


def atomic(elements: Elements, op: Op, index: Index) -> Vector:
    """Of one lane."""
    code, element = elements.code, op.result.type.element
    operands = [elements.at(operand, index) for operand in op.operands]
    pointer, value = _pointer(named(op, "pointers", operands)), named(op, "values", operands)
    ordering = _ORDERINGS.get(op.attrs["sem"], op.attrs["sem"])
    if op.name == "atomic_cas":
        return _compare_and_swap(pointer, named(op, "expected", operands), value, ordering)

    def update() -> list[Vector]:
        name = op.attrs["op"]
        if name == "add" and is_narrow(element):
            return [_add_narrow(pointer, value, ordering)]
        if name == "add" and element.kind == "float":
            name = "fadd"
        elif name in ("min", "max") and not value.is_signed:
            name = f"u{name}"
        text = f"atomicrmw {name} ptr {pointer}, {value} {ordering}"
        return [Vector(code, code.value(text, effect=True), element)]

    return code.either(named(op, "mask", operands), update, lambda: [value.like(0)])[0]


def _compare_and_swap(pointer: str, expected: Vector, value: Vector, ordering: str) -> Vector:
    code, old, new = value.code, bits_of(expected), bits_of(value)
    if_unequal = "acquire" if ordering.startswith("acq") else "monotonic"
    pair = code.value(f"cmpxchg ptr {pointer}, {old}, {new} {ordering} {if_unequal}", effect=True)
    return old.derive(f"extractvalue {{{old.type}, i1}} {pair}, 0").view(value.element)


def _add_narrow(pointer: str, value: Vector, ordering: str) -> Vector:
    def attempt(guess: list[Vector]) -> tuple[Vector, list[Vector]]:
        found = _compare_and_swap(pointer, guess[0], PLAIN_OPS["add"](guess[0], value), ordering)
        return bits_of(found).differs(bits_of(guess[0])), [found]

    return value.code.do_while(attempt, [value.like(0)])[0]
