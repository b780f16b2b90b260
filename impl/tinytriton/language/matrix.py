"""Matrix products."""

from __future__ import annotations

import math
from typing import Any

from tinytriton.ir.types import BF16, F16, F32, F64, I8
from tinytriton.language import dtypes
from tinytriton.language.checks import (
    as_choice,
    as_dtype,
    as_flag,
    as_int,
    as_tensor,
    within_limit,
)
from tinytriton.language.conversion import bitcast, cast, constant, stretch, with_shape
from tinytriton.language.dtypes import dtype
from tinytriton.language.operators import where
from tinytriton.language.shapes import interleave, trans
from tinytriton.language.tiles import Shape, emit_like, tensor
from tinytriton.language.tracing import current, error
from tinytriton.options import DOT_PRECISIONS

_SCALED_FORMATS = {
    "e2m1": dtypes.uint8,
    "e4m3": dtypes.float8e4nv,
    "e5m2": dtypes.float8e5,
    "bf16": dtypes.bfloat16,
    "fp16": dtypes.float16,
}
_UNSAID = dtype("fp32")  # equal to tl.float32, but told from it


def dot(
    input: Any,
    other: Any,
    acc: Any = None,
    input_precision: Any = None,
    allow_tf32: Any = None,
    max_num_imprecise_acc: Any = None,
    out_dtype: Any = _UNSAID,
) -> Any:
    """`acc + input @ other`, over any leading batch axes."""
    if out_dtype is None or out_dtype is _UNSAID:
        is_half = isinstance(acc, tensor) and acc.element is F16
        out_dtype = dtypes.float16 if is_half else dtypes.float32
    a, b = (as_tensor(each, "an operand of tl.dot") for each in (input, other))
    type, shape = _result_type(a, b, as_dtype(out_dtype, "out_dtype")), _result_shape(a, b)
    precision = _precision(input_precision, allow_tf32)
    if acc is not None:
        _check_accumulator(as_tensor(acc, "the accumulator"), type, shape)
    wide = dtypes.float32 if type.element is F16 else type
    total = constant(0, wide, shape) if acc is None else cast(acc, wide)
    if len(shape) > 3:
        a, b, total = (with_shape(x, (math.prod(shape[:-2]), *x.shape[-2:])) for x in (a, b, total))

    attrs: dict[str, Any] = {"precision": precision} if a.element is F32 else {}
    if a.dtype.is_fp8() and max_num_imprecise_acc is not None:
        if (limit := as_int(max_num_imprecise_acc, "max_num_imprecise_acc")) > a.shape[-1]:
            message = f"max_num_imprecise_acc is {limit}, above the inner size {a.shape[-1]}"
            raise error("value", message, "dot.fp8")
        attrs = {"imprecise": limit} if limit > 0 else {}
    if a.element is F16 and type.element is F16:
        attrs = {"half": True}
    if a.element is F32 and "x" in precision:
        total = _dot_in_pieces(a, b, total, precision)
    else:
        total = emit_like("dot", a, b, total, **attrs)
    return cast(with_shape(total, shape), type)


def _result_type(a: tensor, b: tensor, requested: dtype) -> dtype:
    both_fp8 = a.dtype.is_fp8() and b.dtype.is_fp8()
    if not both_fp8 and (a.element is not b.element or a.element not in (I8, F16, BF16, F32, F64)):
        message = f"tl.dot needs two operands of one float type or of int8, but got {a} and {b}"
        raise error("type", message, "dot.operands", "cast one of them, as in a.to(b.dtype)")
    if a.element is I8:
        return dtypes.int32
    if a.element is F64:
        return dtypes.float64
    chooses = both_fp8 or a.element is F16
    if requested.element is BF16 or (chooses and requested.element not in (F16, F32)):
        hint = "accumulate in tl.float32, and cast the result"
        raise error("type", f"tl.dot of {a.dtype} cannot give {requested}", "dot.result", hint)
    return requested if chooses else dtypes.float32


def _result_shape(a: tensor, b: tensor) -> Shape:
    if len(a.shape) != len(b.shape) or len(a.shape) < 2:
        message = f"tl.dot needs two matrices, or two batches of them, but got {a} and {b}"
        raise error("shape", message, "dot.shapes", "x[:, None] makes a column of a vector")
    if a.shape[:-2] != b.shape[:-2]:
        message = f"tl.dot needs equal batch sizes, but got {a} and {b}"
        raise error("shape", message, "dot.batch", "use tl.broadcast_to")
    if a.shape[-1] != b.shape[-2]:
        hint = "tl.trans(b) swaps its axes" if a.shape[-1] == b.shape[-1] else None
        message = f"tl.dot needs equal inner sizes, but got {a} and {b}"
        raise error("shape", message, "dot.shapes", hint)
    return within_limit((*a.shape[:-1], b.shape[-1]))


def _precision(name: Any, allow_tf32: Any) -> str:
    if name is None:
        allowed = allow_tf32 is None or as_flag(allow_tf32, "allow_tf32")
        return current().options.f32_default or ("tf32" if allowed else "ieee")
    if allow_tf32 is not None:
        message = "tl.dot takes input_precision or allow_tf32, not both"
        raise error("argument", message, "dot.precision", "leave allow_tf32 out")
    name = name.lower() if isinstance(name, str) else name
    return str(as_choice(name, DOT_PRECISIONS, "input_precision", "dot.precision"))


def _check_accumulator(acc: tensor, type: dtype, shape: Shape) -> None:
    message = f"the accumulator is {acc}, but this product is {type}{list(shape)}"
    if acc.shape != shape:
        raise error("shape", message, "dot.acc")
    if acc.dtype != type:
        hint = f"make the accumulator tl.{type.codegen_name()}, and cast after the loop"
        raise error("type", message, "dot.acc", hint)


def _round_to_tf32(x: tensor) -> Any:
    bits = bitcast(x, dtypes.uint32)
    rounded = bitcast((bits & 0xFFFFE000) + ((bits & 0x1000) << 1), dtypes.float32)
    return where(x == x, rounded, x)


def _pieces(x: tensor, precision: str) -> list[tensor]:
    """Narrow terms, largest first, whose sum is close to `x`."""
    if precision == "tf32x3":
        return [high := _round_to_tf32(x), x - high]
    pieces = [cast(x, dtypes.bfloat16)]
    for _ in range(1 if precision == "bf16x3" else 2):
        x = x - pieces[-1]
        pieces.append(cast(x, dtypes.bfloat16))
    return pieces


def _dot_in_pieces(a: tensor, b: tensor, acc: tensor, precision: str) -> tensor:
    left, right = _pieces(a, precision), _pieces(b, precision)
    attrs = {"precision": "tf32"} if precision == "tf32x3" else {}
    small = constant(0, acc.dtype, acc.shape)
    for order in range(len(left) - 1, 0, -1):
        for i in range(order + 1):
            small = emit_like("dot", left[i], right[order - i], small, **attrs)
    # An infinite input leaves NaN in its small pieces; the leading product has the right answer.
    small = where(small == small, small, 0.0)
    return emit_like("dot", left[0], right[0], small, **attrs) + acc


def dot_scaled(
    lhs: Any,
    lhs_scale: Any,
    lhs_format: Any,
    rhs: Any,
    rhs_scale: Any,
    rhs_format: Any,
    acc: Any = None,
    fast_math: Any = False,
    lhs_k_pack: Any = True,
    rhs_k_pack: Any = True,
    out_dtype: Any = dtypes.float32,
) -> Any:
    """A product of microscaled operands. Scales are [M, K / 32] and [N, K / 32], in e8m0."""
    for format in (lhs_format, rhs_format):
        as_choice(format, _SCALED_FORMATS, "a format of tl.dot_scaled", "dot.scaled")
    type = dtypes.float16 if "fp16" in (lhs_format, rhs_format) else dtypes.bfloat16
    exact = not as_flag(fast_math, "fast_math")
    a = _decode(lhs, lhs_format, type, packed_last=as_flag(lhs_k_pack, "lhs_k_pack"))
    b = _decode(rhs, rhs_format, type, packed_last=not as_flag(rhs_k_pack, "rhs_k_pack"))
    if lhs_scale is not None:
        a = _scale(a, _factors(lhs_scale, a.shape, exact))
    if rhs_scale is not None:
        b = _scale(b, trans(_factors(rhs_scale, (*b.shape[:-2], b.shape[-1], b.shape[-2]), exact)))
    return dot(a, b, acc, out_dtype=out_dtype)


def _decode(value: Any, format: str, type: dtype, packed_last: bool) -> tensor:
    x = as_tensor(value, "an operand of tl.dot_scaled")
    if len(x.shape) < 2:
        raise error("shape", f"tl.dot_scaled needs matrices, but got {x}", "dot.scaled")
    x = bitcast(x, _SCALED_FORMATS[format])
    if format != "e2m1":
        return cast(x, type)
    x = x if packed_last else trans(x)
    codes = cast(interleave(x & 15, x >> 4), dtypes.uint16)
    # As an fp16's sign, low exponent bits and top mantissa bit, a code is 2**14 too small.
    x = cast(bitcast((codes & 8) << 12 | (codes & 7) << 9, dtypes.float16) * 2.0**14, type)
    return x if packed_last else trans(x)


def _factors(value: Any, shape: Shape, exact: bool) -> tensor:
    """One fp32 factor for each element of an operand whose inner axis is last."""
    scale = as_tensor(value, "a scale of tl.dot_scaled")
    if scale.shape[:-1] != shape[:-1] or shape[-1] not in (scale.shape[-1] * n for n in (16, 32)):
        message = f"the scale is {scale}, but needs shape {[*shape[:-1], shape[-1] // 32]}"
        raise error("shape", message, "dot.scaled")
    if scale.dtype.is_floating():
        factors = cast(scale, dtypes.float32)
    else:
        exponent = cast(bitcast(scale, dtypes.uint8), dtypes.uint32)
        factors = bitcast(where(exponent == 0, 1 << 22, exponent << 23), dtypes.float32)
        if exact:
            factors = where(exponent == 255, math.nan, factors)
    groups = (*scale.shape, shape[-1] // scale.shape[-1])
    return with_shape(stretch(with_shape(factors, (*scale.shape, 1)), groups), shape)


def _scale(x: tensor, factors: tensor) -> tensor:
    return cast(x * factors, x.dtype)
