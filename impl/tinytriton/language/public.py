"""Every public name of the language, by the module that defines it."""

# ruff: noqa: I001
# fmt: off
from typing import TYPE_CHECKING, Any

from tinytriton.language.atomics import (
    atomic_add, atomic_and, atomic_cas, atomic_load, atomic_max, atomic_min, atomic_or, atomic_poll,
    atomic_store, atomic_xchg, atomic_xor,
)
from tinytriton.language.blocks import (
    advance, load, load_tensor_descriptor, make_block_ptr, make_tensor_descriptor, store,
    store_tensor_descriptor, tensor_descriptor,
)
from tinytriton.language.constants import TRITON_MAX_TENSOR_NUMEL, PropagateNan
from tinytriton.language.conversion import to_tensor
from tinytriton.language.custom import inline_asm_elementwise
from tinytriton.language.dtypes import (
    block_type, constexpr_type, dtype, float8e4b8, float8e4b15, float8e4nv, float8e5, float8e5b16,
    pointer_type, str_to_ty, tensor_descriptor_type, tuple_type, void,
)
from tinytriton.language.e4b15 import cast
from tinytriton.language.indexing import flip, gather
from tinytriton.language.loops import condition, range, static_range
from tinytriton.language.mapping import map_elementwise
from tinytriton.language.math import (
    abs, ceil, clamp, cos, div_rn, erf, exp, exp2, fdiv, floor, fma, log, log2, maximum, minimum,
    rsqrt, sigmoid, sin, sqrt, sqrt_rn, umulhi,
)
from tinytriton.language.matrix import dot, dot_scaled
from tinytriton.language.operators import add, mul, sub, where
from tinytriton.language.programs import (
    assume, cdiv, debug_barrier, device_assert, device_print, expect_zero, max_constancy,
    max_contiguous, multiple_of, num_programs, program_id, static_assert, static_print, swizzle2d,
)
from tinytriton.language.random import (
    pair_uniform_to_normal, philox, philox_impl, rand, rand4x, randint, randint4x, randn, randn4x,
    uint_to_uniform_float,
)
from tinytriton.language.reductions import (
    argmax, argmin, associative_scan, cumprod, cumsum, max, min, reduce, reduce_or, softmax, sum,
    xor_sum,
)
from tinytriton.language.shapes import (
    arange, broadcast, broadcast_to, cat, expand_dims, full, interleave, join, permute, ravel,
    reshape, split, squeeze, trans, unsqueeze, view, zeros, zeros_like,
)
from tinytriton.language.sorting import bitonic_merge, histogram, sort, topk
from tinytriton.language.structures import aggregate_replace, slice, tuple
from tinytriton.language.tiles import tensor

# Kernels use these as annotations, of parameters that are no instances of them. For a like reason
# the language's functions are declared to return Any: one variable may hold a number, then a tile.
if TYPE_CHECKING:
    const: Any
    constexpr: Any
    bfloat16: Any
    float16: Any
    float32: Any
    float64: Any
    int1: Any
    int8: Any
    int16: Any
    int32: Any
    int64: Any
    pi32_t: Any
    uint8: Any
    uint16: Any
    uint32: Any
    uint64: Any
else:
    from tinytriton.language.constants import const, constexpr
    from tinytriton.language.dtypes import (
        bfloat16, float16, float32, float64, int1, int8, int16, int32, int64, pi32_t, uint8, uint16,
        uint32, uint64,
    )

__all__ = [
    "TRITON_MAX_TENSOR_NUMEL",
    "PropagateNan",
    "abs",
    "add",
    "advance",
    "aggregate_replace",
    "arange",
    "argmax",
    "argmin",
    "associative_scan",
    "assume",
    "atomic_add",
    "atomic_and",
    "atomic_cas",
    "atomic_load",
    "atomic_max",
    "atomic_min",
    "atomic_or",
    "atomic_poll",
    "atomic_store",
    "atomic_xchg",
    "atomic_xor",
    "bfloat16",
    "bitonic_merge",
    "block_type",
    "broadcast",
    "broadcast_to",
    "cast",
    "cat",
    "cdiv",
    "ceil",
    "clamp",
    "condition",
    "const",
    "constexpr",
    "constexpr_type",
    "cos",
    "cumprod",
    "cumsum",
    "debug_barrier",
    "device_assert",
    "device_print",
    "div_rn",
    "dot",
    "dot_scaled",
    "dtype",
    "erf",
    "exp",
    "exp2",
    "expand_dims",
    "expect_zero",
    "fdiv",
    "flip",
    "float8e4b8",
    "float8e4b15",
    "float8e4nv",
    "float8e5",
    "float8e5b16",
    "float16",
    "float32",
    "float64",
    "floor",
    "fma",
    "full",
    "gather",
    "histogram",
    "inline_asm_elementwise",
    "int1",
    "int8",
    "int16",
    "int32",
    "int64",
    "interleave",
    "join",
    "load",
    "load_tensor_descriptor",
    "log",
    "log2",
    "make_block_ptr",
    "make_tensor_descriptor",
    "map_elementwise",
    "max",
    "max_constancy",
    "max_contiguous",
    "maximum",
    "min",
    "minimum",
    "mul",
    "multiple_of",
    "num_programs",
    "pair_uniform_to_normal",
    "permute",
    "philox",
    "philox_impl",
    "pi32_t",
    "pointer_type",
    "program_id",
    "rand",
    "rand4x",
    "randint",
    "randint4x",
    "randn",
    "randn4x",
    "range",
    "ravel",
    "reduce",
    "reduce_or",
    "reshape",
    "rsqrt",
    "sigmoid",
    "sin",
    "slice",
    "softmax",
    "sort",
    "split",
    "sqrt",
    "sqrt_rn",
    "squeeze",
    "static_assert",
    "static_print",
    "static_range",
    "store",
    "store_tensor_descriptor",
    "str_to_ty",
    "sub",
    "sum",
    "swizzle2d",
    "tensor",
    "tensor_descriptor",
    "tensor_descriptor_type",
    "to_tensor",
    "topk",
    "trans",
    "tuple",
    "tuple_type",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "uint_to_uniform_float",
    "umulhi",
    "unsqueeze",
    "view",
    "void",
    "where",
    "xor_sum",
    "zeros",
    "zeros_like",
]
