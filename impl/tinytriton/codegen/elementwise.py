"""Arithmetic, comparisons and math. No instruction gets a flag that would let it be fused."""

from __future__ import annotations

from collections.abc import Callable

from tinytriton.codegen.casts import PAIR_TYPES, convert, float_literal
from tinytriton.codegen.division import approximate_quotients, quotient, remainder
from tinytriton.codegen.emitter import Emitter, spread, translates
from tinytriton.codegen.integers import wrap
from tinytriton.codegen.packing import Registers, llvm_type
from tinytriton.codegen.writer import Register
from tinytriton.ir.core import Op
from tinytriton.ir.types import BF16, F16, F32, F64, U16, Element

_SUFFIXES = {"float": "f32", "double": "f64", PAIR_TYPES[F16]: "v2f16", PAIR_TYPES[BF16]: "v2bf16"}
_FLOAT_INSTRUCTIONS = {"add": "fadd", "sub": "fsub", "mul": "fmul", "div": "fdiv", "neg": "fneg"}
_FLOAT_INTRINSICS = {"fma": "fma", "abs": "fabs", "min": "minnum", "max": "maxnum"}
_PACKED = {"add", "sub", "mul", "neg", *_FLOAT_INTRINSICS}
_F32_FUNCTIONS = {
    "exp": "llvm.nvvm.ex2.approx.ftz.f",
    "exp2": "llvm.nvvm.ex2.approx.ftz.f",
    "sqrt": "llvm.nvvm.sqrt.approx.ftz.f",
    "rsqrt": "llvm.nvvm.rsqrt.approx.ftz.f",
    "sqrt_rn": "llvm.nvvm.sqrt.rn.f",
    "floor": "llvm.floor.f32",
    "ceil": "llvm.ceil.f32",
}
_F64_FUNCTIONS = {
    "sqrt": "llvm.nvvm.sqrt.rn.d",
    "sqrt_rn": "llvm.nvvm.sqrt.rn.d",
    "floor": "llvm.floor.f64",
    "ceil": "llvm.ceil.f64",
}
_LOG2_E = float_literal(float.fromhex("0x1.715476p0"))  # as an f32


def _aligned(operands: tuple[Registers, ...]) -> list[Registers]:
    count = max(map(len, operands))
    return [spread(operand, count) for operand in operands]


def _each(function: Callable[..., Register], *operands: Registers) -> Registers:
    rows = list(zip(*_aligned(operands), strict=True))
    results = {row: function(*row) for row in dict.fromkeys(rows)}
    return [results[row] for row in rows]


@translates(*_PACKED, "div", "rem", "mulhi", "and", "or", "xor", "shl", "shr")
def _arithmetic(e: Emitter, op: Op, *operands: Registers) -> Registers:
    element, packing, columns = op.result.type.element, e.packing, _aligned(operands)
    width, count = element.bits, len(columns[0])
    if element.kind != "float":
        if op.name in ("and", "or", "xor") and _go_in_words(e, columns, width):
            words = [packing.repack(column, width, 32) for column in columns]
            return packing.repack(_each(_integer(e, op.name, 32, False), *words), 32, width)
        if element is U16 and op.name in ("shl", "shr") and _shifts_in_pairs(e, *columns):
            return _shift_pairs(e, op.name, columns[0], int(columns[1][0]))
        signed = element.kind == "int" and not op.attrs.get("non_negative")
        return _each(_integer(e, op.name, width, signed), *columns)
    if element is F32 and op.name == "neg":
        negated = _each(_float(e, op, "float"), *columns)
        e.negations.update(zip(negated, columns[0], strict=True))
        return negated
    if element is F32 and op.name == "fma":
        columns = [[_foldable(e, x) for x in column] for column in columns]
    if width >= 32:
        return _each(_float(e, op, llvm_type(element)), *columns)
    if width == 8 and op.name in ("neg", "abs"):
        name, constant = ("xor", -128) if op.name == "neg" else ("and", 127)
        return _each(_integer(e, name, 8, False), columns[0], [constant])
    if width == 16 and op.name in _PACKED:
        pair = PAIR_TYPES[element]
        pairs = [
            [packing.bitcast(x, "i32", pair) for x in packing.repack(c, 16, 32)] for c in columns
        ]
        results = [packing.bitcast(x, pair, "i32") for x in _each(_float(e, op, pair), *pairs)]
        return packing.repack(results, 32, 16)[:count]
    singles = [convert(e, column, element, F32) for column in columns]
    return convert(e, _each(_float(e, op, "float"), *singles), F32, element)


def _go_in_words(e: Emitter, columns: list[Registers], width: int) -> bool:
    """Halves that meet a constant are on their way to being floats, which come in pairs."""
    is_pattern = width == 16 and isinstance(columns[1][0], int) and len(columns[0]) % 2 == 0
    return is_pattern or all(e.packing.is_packed(column, width) for column in columns)


def _shifts_in_pairs(e: Emitter, xs: Registers, counts: Registers) -> bool:
    is_constant = len(set(counts)) == 1 and counts[0] in range(16)
    return is_constant and len(xs) % 2 == 0 and e.packing.are_halves(xs)


def _shift_pairs(e: Emitter, name: str, xs: Registers, count: int) -> Registers:
    """Shifts whole words, and clears the bits that cross between the halves."""
    kept = 0xFFFF << count & 0xFFFF if name == "shl" else 0xFFFF >> count
    shift, mask = _integer(e, name, 32, False), wrap(kept * 0x10001, 32)
    words = [e.integers.and_(shift(x, count), mask, 32) for x in e.packing.repack(xs, 16, 32)]
    return e.packing.repack(words, 32, 16)


def _foldable(e: Emitter, x: Register) -> Register:
    """ptxas folds `neg.f32` into an operand, but not the XOR that LLVM may choose instead."""
    if x not in e.negations:
        return x
    return e.writer.pure_asm("neg.f32 $0, $1;", "float", "float", e.negations[x])


def _float(e: Emitter, op: Op, type: str) -> Callable[..., Register]:
    if opcode := _FLOAT_INSTRUCTIONS.get(op.name):
        return lambda *xs: e.writer.pure(f"{opcode} {type} {', '.join(xs)}")
    if op.name == "rem":
        function = "__nv_fmodf" if type == "float" else "__nv_fmod"
    else:
        name = f"{op.name}imum" if op.attrs.get("nan") else _FLOAT_INTRINSICS[op.name]
        function = f"llvm.{name}.{_SUFFIXES[type]}"
    return lambda *xs: e.writer.call(type, function, *[(type, x) for x in xs])


def _integer(e: Emitter, name: str, width: int, signed: bool) -> Callable[..., Register]:
    integers, call, type, sign = e.integers, e.writer.call, f"i{width}", "s" if signed else "u"
    match name:
        case "neg":
            return lambda a: integers.sub(0, a, width)
        case "abs":
            return lambda a: call(type, f"llvm.abs.{type}", (type, a), ("i1", 0)) if signed else a
        case "min" | "max":
            return lambda a, b: call(type, f"llvm.{sign}{name}.{type}", (type, a), (type, b))
        case "mulhi":
            return lambda a, b: integers.multiply_high(a, b, width)
        case "div":
            return lambda a, b: quotient(e, a, b, width, signed)
        case "rem":
            return lambda a, b: remainder(e, a, b, width, signed)
        case "and" if width == 1:
            return e.masks.both
        case "shr":
            return lambda a, b: integers.shr(a, b, width, signed)
    method = getattr(integers, {"and": "and_", "or": "or_"}.get(name, name))
    return lambda a, b: method(a, b, width)


@translates("div_approx")
def _div_approx(e: Emitter, op: Op, *operands: Registers) -> Registers:
    xs, ys = _aligned(operands)
    return approximate_quotients(e, xs, ys, op.operands[1])


@translates("eq", "ne", "lt", "le", "gt", "ge")
def _compare(e: Emitter, op: Op, a: Registers, b: Registers) -> Registers:
    element, name = op.operands[0].type.element, op.name
    if element.kind != "float":
        predicate = name if name in ("eq", "ne") else ("s" if element.kind == "int" else "u") + name
        return _each(lambda x, y: e.masks.compare(predicate, x, y, element.bits), a, b)
    wide = F64 if element is F64 else F32
    test = f"fcmp {'u' if name == 'ne' else 'o'}{name} {llvm_type(wide)}"
    a, b = convert(e, a, element, wide), convert(e, b, element, wide)
    return _each(lambda x, y: e.writer.pure(f"{test} {x}, {y}"), a, b)


@translates("select")
def _select(e: Emitter, op: Op, *operands: Registers) -> Registers:
    element, packing, (conditions, a, b) = op.result.type.element, e.packing, _aligned(operands)
    width, type = element.bits, llvm_type(element)
    if packing.is_packed(a, width) and packing.is_packed(b, width):
        per_word = conditions[:: 32 // width]
        if all(c == per_word[i * width // 32] for i, c in enumerate(conditions)):
            words = packing.repack(a, width, 32), packing.repack(b, width, 32)
            return packing.repack(
                _each(lambda *xs: e.select("i32", *xs), per_word, *words), 32, width
            )
    return _each(lambda *xs: e.select(type, *xs), conditions, a, b)


@translates("addptr")
def _addptr(e: Emitter, op: Op, pointers: Registers, offsets: Registers) -> Registers:
    integers, size = e.integers, op.result.type.pointee.bytes
    width = op.operands[1].type.element.bits
    distances = _each(
        lambda x: integers.mul(integers.resize(x, width, 64, True), size, 64), offsets
    )
    return _each(lambda pointer, x: integers.add(pointer, x, 64), pointers, distances)


@translates("math")
def _math(e: Emitter, op: Op, *operands: Registers) -> Registers:
    name, element = op.attrs["function"], op.result.type.element
    if name == "exp" and element is F32:
        operands = (_each(lambda x: e.writer.pure(f"fmul float {x}, {_LOG2_E}"), *operands),)
    function, result = _symbol(name, element), llvm_type(element)
    types = [llvm_type(operand.type.element) for operand in op.operands]
    return _each(
        lambda *xs: e.writer.call(result, function, *zip(types, xs, strict=True)), *operands
    )


def _symbol(name: str, element: Element) -> str:
    if name.startswith("__"):
        return name
    if element is F32:
        return _F32_FUNCTIONS.get(name) or f"__nv_{name}f"
    return _F64_FUNCTIONS.get(name) or f"__nv_{name}"
