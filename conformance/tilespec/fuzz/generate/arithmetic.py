"""Rules for elementwise operations. No operand can make one undefined."""

from __future__ import annotations

import math

from tilespec.fuzz.generate.writer import (
    EXACT_UP_TO,
    FLOATS,
    INTEGERS,
    NUMBERS,
    SMALL,
    Writer,
    rule,
)
from tilespec.fuzz.program import Variable

_INTEGER_FORMS = (
    *("{a} + {b}", "{a} - {b}", "{a} * {b}", "{a} & {b}", "{a} | {b}", "{a} ^ {b}", "~{a}"),
    *("{a} // (({b} & 15) + 1)", "{a} % (({b} & 15) + 1)", "{a} // {n}", "{a} % {n}"),
    *("{a} << ({b} & 7)", "{a} >> ({b} & 7)", "{a} * {n} + {b}", "({a} + {n}) - {n}", "{n} - {a}"),
    *("tl.minimum({a}, {b})", "tl.maximum({a}, {b})", "tl.abs({a})", "-{a}", "{a} & {n}"),
)
# The last ones round an approximation away.
_WHOLE_FORMS = (
    *("tl.minimum({a}, {b})", "tl.maximum({a}, {b})", "tl.abs({a})", "-{a}"),
    "tl.clamp({a}, -2.0, 3.0)",
    "tl.floor(tl.exp2(tl.minimum({a}.to(tl.float32), 2.0)) + 0.25)",
    "tl.floor(tl.sqrt(tl.minimum(tl.abs({a}.to(tl.float32)), 16.0)) + 0.05)",
    "tl.floor(tl.clamp({a}.to(tl.float32), -12.0, 12.0) / 3.0 + 0.1)",
)
_ROUNDING_FORMS = (
    *("{a} * 0.3 + {b}", "{a} * {b} - {a}", "tl.fma({a}, {b}, {a})", "{a} % {b}"),
    "tl.div_rn({a}.to(tl.float32), tl.abs({b}.to(tl.float32)))",
    "tl.sqrt_rn({a}.to(tl.float32))",
    "tl.maximum({a}, {b}, propagate_nan=tl.PropagateNan.ALL)",
    "{a}.to(tl.float32).to(tl.float8e4nv).to(tl.float32)",
    "{a}.to(tl.float32).to(tl.float8e5).to(tl.float32)",
    '{a}.to(tl.float32).to(tl.float16, fp_downcast_rounding="rtz")',
)


def _pair(writer: Writer, dtypes: tuple[str, ...]) -> tuple[Variable, Variable]:
    a = writer.operand(dtypes)
    return a, writer.operand([a.dtype], a.shape)


def _greater_bound(a: Variable, b: Variable) -> int | None:
    return a.bound and b.bound and max(a.bound, b.bound)


@rule(3)
def integer_operation(writer: Writer) -> None:
    a, b = _pair(writer, INTEGERS)
    n = writer.pick([1, 2, 3, 4, 7, 8, 16, 100])
    writer.like(a, writer.pick(_INTEGER_FORMS).format(a=a, b=b, n=n))


@rule(3)
def float_arithmetic(writer: Writer) -> None:
    a, b = _pair(writer, FLOATS)
    form = writer.pick(["{a} + {b}", "{a} - {b}", "{a} * {b}", "{a} * {b} + {a}", "{b} - {a} * 2"])
    bound = None
    if not writer.any_floats:
        a, b = (writer.within(x, math.isqrt(EXACT_UP_TO[a.dtype]) - 1) for x in (a, b))
        x, y = a.bound or 0, b.bound or 0
        bound = x * y + x if "* {b}" in form else 2 * x + y
    writer.define(form.format(a=a, b=b), a.dtype, a.shape, bound)


@rule(2)
def float_function(writer: Writer) -> None:
    a, b = _pair(writer, FLOATS)
    form = writer.pick(_ROUNDING_FORMS + _WHOLE_FORMS[:4] if writer.any_floats else _WHOLE_FORMS)
    bound = None if writer.any_floats else max(SMALL, _greater_bound(a, b) or 0)
    writer.define(f"({form.format(a=a, b=b)}).to(tl.{a.dtype})", a.dtype, a.shape, bound)


@rule(1.5)
def compare(writer: Writer) -> None:
    a, b = _pair(writer, NUMBERS)
    symbol = writer.pick(["<", "<=", ">", ">=", "==", "!="])
    condition = writer.define(f"{a} {symbol} {writer.pick([b, b, 0, 2])}", "int1", a.shape)
    if writer.chance(0.3):
        other = writer.operand(["int1"], a.shape)
        writer.like(condition, f"{writer.pick(['', '~'])}{condition} {writer.pick('&|^')} {other}")


@rule(1.5)
def where(writer: Writer) -> None:
    a, b = _pair(writer, NUMBERS)
    condition = writer.operand(["int1"], a.shape)
    writer.define(f"tl.where({condition}, {a}, {b})", a.dtype, a.shape, _greater_bound(a, b))


@rule(1.5)
def convert(writer: Writer) -> None:
    writer.cast(writer.operand((*NUMBERS, "int1")), writer.pick(NUMBERS))


@rule(0.3)
def bitcast(writer: Writer) -> None:
    a = writer.operand(FLOATS)
    dtype = f"int{a.dtype[-2:]}"
    # Neither the bits of a NaN nor the sign of a sum that is zero are defined.
    writer.define(f"tl.where(tl.abs({a}) > 0, {a}, 1).to(tl.{dtype}, bitcast=True)", dtype, a.shape)
