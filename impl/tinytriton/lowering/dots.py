"""Lowers dot to wgmma, to mma.sync, or to a loop of multiply-adds."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from itertools import product

from tinytriton.ir.core import Block, Op, Value, constant_of
from tinytriton.ir.types import F16, F32, I1, I32, Element, Type
from tinytriton.ir.views import Dot
from tinytriton.layout import dots
from tinytriton.layout.linear import Bases, Layout, log2, span, without
from tinytriton.layout.shared import SharedLayout
from tinytriton.lowering.descriptors import descriptors
from tinytriton.lowering.shared import load_tile
from tinytriton.lowering.state import Lowering, Rule
from tinytriton.targets import Feature

_PTX_TYPES = {"f32": "tf32", "i8": "s8", "f8e4": "e4m3", "f8e5": "e5m2"}
_TF32_MASK = -(1 << 13)
_UNROLLED_DEPTH_BITS = 2
_OTHER_REGISTERS = 32


def _ptx_type(element: Element) -> str:
    return _PTX_TYPES.get(element.name, element.name)


def _dot(emit: Lowering, op: Op, a: Value, b: Value, acc: Value) -> Value:
    lower = {"fma": _multiply_adds, "mma": _mma, "wgmma": _wgmma}[op.attrs["instruction"]]
    return lower(emit, op, dots.DotBits.of(op), a, b, acc)


def _multiply_adds(
    emit: Lowering, op: Op, bits: dots.DotBits, a: Value, b: Value, acc: Value
) -> Value:
    result, element = emit.layout(op.result), op.result.type.element
    unrolled = min(_UNROLLED_DEPTH_BITS, len(bits.a_depth))
    [type] = emit.types(op.results)

    def columns(tile: Value, address: Value, names: Mapping[int, int], depth: Bases) -> list[Value]:
        """For each k of this iteration, the factor that every result register needs."""
        layout = result.renamed(names).with_in_registers(depth[:unrolled])
        offsets = emit.shared_layout(tile).offsets
        origin = emit.linear(step, tuple(offsets[bit] for bit in depth[unrolled:]))
        value = load_tile(emit, tile.type.element, layout, emit.places[address], offsets, origin)
        if op.attrs.get("precision") == "tf32" and tile.type.element is F32:
            truncated = emit.apply("and", emit.repacked(value, layout.count, I32), _TF32_MASK)
            value = emit.repacked(truncated, layout.count, F32)
        value = emit.cast(value, element)
        bases = [names.get(bit, 0) for bit in result.registers]
        return [emit.ordered(value, layout, bases, first) for first in span(depth[:unrolled])]

    with emit.inside(Block([Type(I32), type])) as body:
        step, total = body.args
        lefts = columns(Dot(op).a, a, bits.to_a, bits.a_depth)
        rights = columns(Dot(op).b, b, bits.to_b, bits.b_depth)
        for left, right in zip(lefts, rights, strict=True):
            if element.kind == "float":
                total = emit.apply("fma", left, right, total)
            else:
                total = emit.apply("add", total, emit.apply("mul", left, right))
        emit.op("yield", [total])
    bounds = [emit.number(n) for n in (0, 1 << (len(bits.a_depth) - unrolled), 1)]
    return emit.op("for", [*bounds, emit.filled(acc, type.size)], [type], [body]).result


def _number(bases: Bases, index: int) -> int:
    """Which combination of `bases` the index bits hold."""
    return sum(1 << position for position, basis in enumerate(bases) if basis & index)


def _image(names: Mapping[int, int], index: int) -> int:
    return sum(new for old, new in names.items() if old & index)


def _fragments(emit: Lowering, value: Value, layout: Layout, bases: Bases) -> Value:
    return emit.repacked(emit.ordered(value, layout, bases), 1 << len(bases), I32)


def _mma(emit: Lowering, op: Op, bits: dots.DotBits, a: Value, b: Value, acc: Value) -> Value:
    takes_fp8 = emit.context.options.target.has(Feature.FP8_MMA)
    if dots.asks_for_exact_sums(op) or (
        dots.is_fp8(op) and not takes_fp8
    ):  # every fp8 number is an f16
        a, b = emit.cast(a, F16), emit.cast(b, F16)
    left, right, result = map(emit.layout, op.operands)
    word = log2(4 // a.type.element.bytes)
    # Any order of k will do, as long as both operands agree on it.
    a_depth = tuple(bit for bit in left.registers if bit in bits.a_depth)
    b_depth = tuple(bit for bit in right.registers if bit in bits.b_depth)
    inside = bits.named(dots.instruction_of(op).result.registers)
    tiles, lower = without(result.registers, inside), bits.to_a.get(inside[1], 0)
    a_rest = a_depth[word + 1 :] + without(left.registers, (*a_depth, lower))
    b_rest = b_depth[word + 1 :] + without(right.registers, b_depth)
    steps = tuple(
        (
            _number(a_rest, ka | _image(bits.to_a, at)),
            _number(b_rest, kb | _image(bits.to_b, at)),
            c,
        )
        for ka, kb in zip(span(a_depth[word + 1 :]), span(b_depth[word + 1 :]), strict=True)
        for c, at in enumerate(span(tiles))
    )
    acc = emit.filled(emit.ordered(acc, result, inside + tiles), 4 << len(tiles))
    total = emit.value(
        "mma",
        [
            _fragments(emit, a, left, (*a_depth[:word], lower, a_depth[word], *a_rest)),
            _fragments(emit, b, right, b_depth[: word + 1] + b_rest),
            acc,
        ],
        acc.type,
        a_type=_ptx_type(a.type.element),
        b_type=_ptx_type(b.type.element),
        steps=steps,
    )
    return emit.ordered(total, replace(result, registers=inside + tiles), result.registers)


def _wgmma(emit: Lowering, op: Op, bits: dots.DotBits, a: Value, b: Value, acc: Value) -> Value:
    (left, right), instruction = Dot(op).factors, dots.instruction_of(op)
    result, size = emit.layout(op.result), left.type.element.bytes
    # ptxas refuses an instruction whose accumulators leave it too few other registers.
    widest = min(instruction.max_columns, max(8, 2 * (emit.register_limit - _OTHER_REGISTERS)))
    width = min(sum(bit in bits.columns for bit in result.registers) + 2, log2(widest))
    tiles = result.registers[width - 1 :]
    skipped = log2(instruction.depth_bytes // size)
    a_steps, b_steps = bits.a_depth[skipped:], bits.b_depth[skipped:]
    a_starts = a_steps + tuple(bits.to_a[bit] for bit in tiles if bit in bits.rows)
    b_starts = b_steps + tuple(bit for bit in tiles if bit in bits.columns)
    places, trans_a = [emit.places[b]], False
    if isinstance(left.type.layout, SharedLayout):
        places.append(emit.places[a])
        trans_a, warps = left.type.layout.axis == 0, result.renamed(bits.to_a).warps
        a = descriptors(emit, a, left.type.layout, trans_a, warps, a_starts)
    else:
        layout = emit.layout(left)
        a = _fragments(emit, a, layout, without(layout.registers, a_starts) + a_starts)
    shared = emit.shared_layout(right)
    b = descriptors(emit, b, shared, shared.axis == 1, result.renamed(bits.to_b).warps, b_starts)
    steps = tuple(
        (
            _number(a_starts, ka | _image(bits.to_a, at)),
            _number(b_starts, kb | _image(bits.to_b, at)),
            c,
        )
        for (ka, kb), (c, at) in product(
            zip(span(a_steps), span(b_steps), strict=True), enumerate(span(tiles))
        )
    )
    made = emit.op(
        "wgmma",
        [a, b, emit.filled(acc, result.count), emit.number(constant_of(Dot(op).acc) != 0, I1)],
        emit.types(op.results),
        n=1 << width,
        a_type=_ptx_type(left.type.element),
        b_type=_ptx_type(right.type.element),
        trans_a=trans_a,
        trans_b=shared.axis == 1,
        steps=steps,
    )
    for place in places:
        emit.touches(made, place, writes=False)
    emit.read_by_wgmma += places
    return made.result


def _dot_wait(emit: Lowering, op: Op, *values: Value) -> list[Value]:
    wait = emit.op("wgmma_wait", values, [value.type for value in values], **op.attrs)
    for place in emit.read_by_wgmma:  # the reads last until here
        emit.touches(wait, place, writes=False)
    if op.attrs["pending"] == 0:
        emit.read_by_wgmma.clear()
    return wait.results


RULES: dict[str, Rule] = {"dot": _dot, "dot_wait": _dot_wait}
