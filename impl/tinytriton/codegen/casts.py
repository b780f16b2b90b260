"""Conversions between number types. All but those between integers go through f32 or f64."""

from __future__ import annotations

import struct

from tinytriton.codegen.emitter import Emitter, translates
from tinytriton.codegen.packing import Registers, llvm_type
from tinytriton.codegen.writer import Register
from tinytriton.ir.core import Op
from tinytriton.ir.types import BF16, F8E4, F8E5, F16, F32, F64, I1, U8, Element
from tinytriton.targets import Feature

PAIR_TYPES: dict[Element, str] = {F16: "<2 x half>", BF16: "<2 x bfloat>"}
_FP8_NAMES: dict[Element, str] = {F8E4: "e4m3", F8E5: "e5m2"}
_FP8_FORMATS: dict[Element, tuple[int, int, float]] = {  # mantissa bits, bias, largest value
    F8E4: (3, 7, 448.0),
    F8E5: (2, 15, 57344.0),
}
_TO_LOW_BYTES, _TO_HIGH_BYTES = 0x4140, 0x1404  # selectors of `prmt`


def float_literal(value: float) -> str:
    return "0x" + struct.pack(">d", value).hex()


@translates("cast")
def _cast(e: Emitter, op: Op, xs: Registers) -> Registers:
    source, target = op.operands[0].type.element, op.result.type.element
    return convert(e, xs, source, target, op.attrs.get("rounding") == "rtz")


def convert(
    e: Emitter, xs: Registers, source: Element, target: Element, truncate: bool = False
) -> Registers:
    pure = e.writer.pure
    if source is target:
        return xs
    if source.kind == "float" and source.bits < 32:
        if source.bits == 8:
            return convert(e, _fp8_to_f16(e, xs, source), F16, target, truncate)
        return convert(e, [_widen(e, x, source) for x in xs], F32, target, truncate)
    wide, wanted = llvm_type(source), llvm_type(target)
    if target is I1:
        test = f"fcmp une {wide} 0.0" if source.kind == "float" else f"icmp ne {wide} 0"
        return [pure(f"{test}, {x}") for x in xs]
    if target.kind != "float":
        if source is U8 and target.bits == 16 and len(xs) > 1 and e.packing.are_halves(xs):
            return e.packing.repack(
                [_spread_bytes(e, x) for x in e.packing.repack(xs, 8, 16)], 32, 16
            )
        if source.kind != "float":
            return [
                e.integers.resize(x, source.bits, target.bits, source.kind == "int") for x in xs
            ]
        opcode = f"fpto{_sign(target)}i"
        return [e.writer.frozen(wanted, pure(f"{opcode} {wide} {x} to {wanted}")) for x in xs]
    if target.bits < 32:
        # An integer that f32 rounds is too large for f16 anyway.
        exact = source is F32 or source.bits <= 16 or (target is F16 and source is not F64)
        singles = convert(e, xs, source, F32) if exact else [_to_odd(e, x, source) for x in xs]
        return _narrow(e, singles, target, truncate)
    if source is F64 and truncate:
        return [e.writer.call("float", "llvm.nvvm.d2f.rz", ("double", x)) for x in xs]
    opcode = {F32: "fpext", F64: "fptrunc"}.get(source) or f"{_sign(source)}itofp"  # type: ignore[arg-type]
    return [pure(f"{opcode} {wide} {x} to {wanted}") for x in xs]


def _spread_bytes(e: Emitter, pair: Register, selector: int = _TO_LOW_BYTES) -> Register:
    """Moves each of two bytes into its own half of a word."""
    wide = e.packing.low_halves.get(pair) or e.integers.resize(pair, 16, 32)
    return e.writer.call("i32", "llvm.nvvm.prmt", ("i32", wide), ("i32", 0), ("i32", selector))


def _sign(integer: Element) -> str:
    return "s" if integer.kind == "int" else "u"


def _widen(e: Emitter, x: Register, source: Element) -> Register:
    pure, packing = e.writer.pure, e.packing
    if source is F16:
        return pure(f"fpext half {packing.bitcast(x, 'i16', 'half')} to float")
    if x in packing.high_halves:
        bits = pure(f"and i32 {packing.high_halves[x]}, -65536")
    else:
        bits = pure(f"shl i32 {packing.low_halves.get(x) or pure(f'zext i16 {x} to i32')}, 16")
    return packing.bitcast(bits, "i32", "float")


def _to_odd(e: Emitter, x: Register, source: Element) -> Register:
    """An f32 whose last bit says that something was lost, so that it can be rounded again."""
    pure, wide = e.writer.pure, llvm_type(source)
    if source is F64:
        single = e.writer.call("float", "llvm.nvvm.d2f.rz", (wide, x))
        lost = pure(f"fcmp one double {x}, {pure(f'fpext float {single} to double')}")
    else:
        name = ("" if source.kind == "int" else "u") + ("ll" if source.bits == 64 else "i")
        single = e.writer.call("float", f"llvm.nvvm.{name}2f.rz", (wide, x))
        lost = pure(f"icmp ne {wide} {x}, {pure(f'fpto{_sign(source)}i float {single} to {wide}')}")
    bits = e.integers.or_(
        e.packing.bitcast(single, "float", "i32"), e.integers.resize(lost, 1, 32), 32
    )
    return e.packing.bitcast(bits, "i32", "float")


def _narrow(e: Emitter, xs: Registers, target: Element, truncate: bool) -> Registers:
    """The hardware converts two f32 at a time."""
    if target.bits == 8 and (truncate or not e.target.has(Feature.FP8_CONVERSION)):
        return [_f32_to_fp8(e, x, target, truncate) for x in xs]
    if target.bits == 8:
        pair, function = "i16", f"ff.to.{_FP8_NAMES[target]}x2.rn"
    else:
        pair, function = PAIR_TYPES[target], f"ff2{target.name}x2.{'rz' if truncate else 'rn'}"
    pairs = [
        e.writer.call(pair, f"llvm.nvvm.{function}", ("float", high), ("float", low))
        for low, high in zip(xs[::2], xs[1::2] + xs[-1:], strict=False)
    ]
    words = [e.packing.bitcast(x, pair, f"i{2 * target.bits}") for x in pairs]
    return e.packing.repack(words, 2 * target.bits, target.bits)[: len(xs)]


def _fp8_to_f16(e: Emitter, xs: Registers, source: Element) -> Registers:
    pair, words = PAIR_TYPES[F16], []
    for x in e.packing.repack(xs, 8, 16):
        if e.target.has(Feature.FP8_CONVERSION):
            function = f"llvm.nvvm.{_FP8_NAMES[source]}x2.to.f16x2.rn"
            words.append(e.packing.bitcast(e.writer.call(pair, function, ("i16", x)), pair, "i32"))
            continue
        word = _spread_bytes(e, x, _TO_HIGH_BYTES)
        words.append(word if source is F8E5 else _rescale_e4m3(e, word))  # e5m2 is an f16's top
    return e.packing.repack(words, 32, 16)[: len(xs)]


def _rescale_e4m3(e: Emitter, word: Register) -> Register:
    """Two e4m3 in the top bytes of a word's halves, as f16."""
    pure, pair = e.writer.pure, PAIR_TYPES[F16]
    magnitude = pure(f"lshr i32 {pure(f'and i32 {word}, {0x7F007F00}')}, 1")
    # Only NaN has all seven bits set, so only it carries into the f16's top exponent bit.
    nan = pure(f"and i32 {pure(f'add i32 {magnitude}, {0x00800080}')}, {0x40004000}")
    signs = pure(f"and i32 {word}, {0x80008000}")
    bits = pure(f"or i32 {pure(f'or i32 {magnitude}, {nan}')}, {signs}")
    halves = e.packing.bitcast(bits, "i32", pair)
    scaled = pure(f"fmul {pair} {halves}, <half 256.0, half 256.0>")
    return e.packing.bitcast(scaled, pair, "i32")


def _f32_to_fp8(e: Emitter, x: Register, target: Element, truncate: bool) -> Register:
    pure, call, bitcast = e.writer.pure, e.writer.call, e.packing.bitcast
    mantissa, bias, largest = _FP8_FORMATS[target]
    dropped = 23 - mantissa
    size = call("float", "llvm.fabs.f32", ("float", x))
    size = call("float", "llvm.minnum.f32", ("float", size), ("float", float_literal(largest)))
    bits = bitcast(size, "float", "i32")
    steps = pure(f"fmul float {size}, {float_literal(2.0 ** (bias - 1 + mantissa))}")
    if not truncate:
        odd = pure(f"and i32 {pure(f'lshr i32 {bits}, {dropped}')}, 1")
        bits = pure(f"add i32 {pure(f'add i32 {bits}, {odd}')}, {(1 << dropped - 1) - 1}")
        steps = call("float", "llvm.rint.f32", ("float", steps))
    normal = pure(f"sub i32 {pure(f'lshr i32 {bits}, {dropped}')}, {127 - bias << mantissa}")
    is_subnormal = pure(f"fcmp olt float {size}, {float_literal(2.0 ** (1 - bias))}")
    code = e.select("i32", is_subnormal, pure(f"fptoui float {steps} to i32"), normal)
    code = e.select("i32", pure(f"fcmp uno float {x}, 0.0"), 0x7F, code)
    sign = pure(f"lshr i32 {bitcast(x, 'float', 'i32')}, 24")
    code = pure(f"or i32 {code}, {pure(f'and i32 {sign}, 128')}")
    return pure(f"trunc i32 {code} to i8")
