"""The ops of tile IR: their operands, meaning, effects and attributes.

Nothing is implicit: the front end has inserted every cast and broadcast, so the operands of an
elementwise op have one shape and, unless it says otherwise, one element type.
"""

from collections.abc import Mapping
from typing import Any

from tinytriton.ir.definitions import (
    FLAG,
    MANY,
    OBSERVED,
    ORDERS,
    PURE,
    READS,
    WRITES,
    Effects,
    action,
    define,
    one_of,
    optional,
)

COMPARISONS = ("eq", "ne", "lt", "le", "gt", "ge")

# Shared with thread IR. Signedness comes from the type, and integers wrap.
ELEMENTWISE = {
    **dict.fromkeys(("add", "sub", "mul"), define("a b", "not on i1, nor is any arithmetic")),
    "div": define(
        "a b",
        "integers truncate; f32 and f64 round correctly. If `non_negative`, a >= 0 and b >= 1",
        non_negative=FLAG,
    ),
    "div_approx": define("a b", "f32, within 2 ulp"),
    "rem": define("a b", "has the sign of a; exact for f32 and f64", non_negative=FLAG),
    "mulhi": define("a b", "the high half of the product of two u32 or two u64"),
    "fma": define("a b c", "a * b + c, rounded once"),
    "neg": define("a", "flips the sign bit of a float"),
    "abs": define("a"),
    **dict.fromkeys(
        ("min", "max"), define("a b", "skips a NaN unless `nan`; -0.0 is below 0.0", nan=FLAG)
    ),
    **dict.fromkeys(("and", "or", "xor"), define("a b", "integers and i1")),
    "shl": define("a count"),
    "shr": define("a count", "arithmetic if the type is signed"),
    **dict.fromkeys(COMPARISONS, define("a b", "gives i1; only `ne` is true of NaN")),
    "select": define("condition a b"),
    "cast": define("a", "between numbers, rounded once; to i1 is != 0", rounding=optional("rtz")),
    "bitcast": define("a", "the same bits as another type of that width, pointers included"),
    "addptr": define("pointer offset", "moves by elements; the offset is an i32 or an i64"),
    "math": define("*operands", "one of MATH_FUNCTIONS, or a libdevice symbol", function=str),
}

# On f32 and f64. In f32, the first four are the hardware's approximations.
MATH_FUNCTIONS = (
    *("exp", "exp2", "sqrt", "rsqrt"),
    *("sqrt_rn", "log", "log2", "sin", "cos", "erf", "floor", "ceil"),
)

SOURCES = {
    "const": define("", "a number that the type holds, in every element", value=one_of(int, float)),
    "program_id": define("", "i32", axis=int),
    "num_programs": define("", "i32", axis=int),
    "arange": define("", "i32[n], counting from `start`", start=int),
}

SHAPES = {
    "broadcast": define("a", "a scalar to any shape, or axes of size 1 to any size at equal rank"),
    "reshape": define("a", "row-major; to and from () too"),
    "permute": define("a", "result axis i is axis order[i] of a", order=tuple),
    "join": define("a b", "stacks them along a new last axis"),
    "split": define("a", "undoes join", results=2),
}

COMBINING = {
    "reduce": define(
        "*tiles",
        "drops the axis. Its region takes the scalars (*left, *right) and holds only `const`, "
        "elementwise ops and pure `asm`; it may read scalars from outside",
        results=MANY,
        regions=1,
        axis=int,
    ),
    "scan": define(
        "*tiles",
        "inclusive, with a region like reduce's; `left` comes earlier in the scan's direction",
        results=MANY,
        regions=1,
        axis=int,
        reverse=bool,
    ),
    "gather": define("source indices", "NumPy's take_along_axis; the indices are i32", axis=int),
    "histogram": define("a", "i32[bins], how many elements of an i32 vector equal each index"),
    "dot": define(
        "a b acc",
        "acc + a @ b at rank 2, or 3 with a batch axis first. acc is f32, f64 or i32. 'tf32' "
        "truncates f32 operands to 10 mantissa bits. `imprecise` is max_num_imprecise_acc, for "
        "fp8. If `half`, the result is rounded to f16 next, and partial sums may be too",
        precision=optional("tf32", "ieee"),
        imprecise=optional(int),
        half=FLAG,
    ),
    "hint": define(
        "a",
        "a itself, with the user's claim per axis. `untried` if Triton ignores it. `loaded` if a "
        "is a load's result, which a pass may later carry round a loop",
        kind=one_of("multiple_of", "max_contiguous", "max_constancy"),
        values=tuple,
        untried=FLAG,
        loaded=FLAG,
    ),
}


def _of_load(attributes: Mapping[str, Any]) -> Effects:
    return Effects(reads=True, orders=True) if attributes.get("volatile") else READS


def _of_atomic(attributes: Mapping[str, Any]) -> Effects:
    return Effects(reads=True, writes=True, orders=attributes["sem"] != "relaxed")


_CACHING: dict[str, Any] = {"cache": optional(str), "evict": optional("evict_first", "evict_last")}
_ATOMIC: dict[str, Any] = {
    "effects": _of_atomic,
    "sem": one_of("relaxed", "acquire", "release", "acq_rel"),
    "scope": one_of("cta", "gpu", "sys"),
}

MEMORY = {
    "load": define(
        "pointers mask other",
        "no mask is a const True, and no `other` a const 0 with `undefined_other`. Never of i1: "
        "bools are i8 in memory. `cache` is like '.cg'. A volatile one with `sem` is atomic",
        effects=_of_load,
        **_CACHING,
        volatile=FLAG,
        undefined_other=FLAG,
        sem=optional("relaxed", "acquire"),
        scope=optional("cta", "gpu", "sys"),
    ),
    "store": action("pointers values mask", effects=WRITES, **_CACHING),
    "atomic": define(
        "pointers values mask",
        "gives the old values, 0 where masked off. min and max take integers only, from 16 bits. "
        "An xchg `as_store` takes any unsigned integer, and its result is not used. A later plain "
        "load may start before one that is `passable`",
        op=one_of("add", "min", "max", "and", "or", "xor", "xchg"),
        as_store=FLAG,
        passable=FLAG,
        **_ATOMIC,
    ),
    "atomic_cas": define("pointers expected values", "compares bits; gives the old", **_ATOMIC),
}

EFFECTS = {
    "barrier": action("", "debug_barrier"),
    "assert": action("condition", effects=OBSERVED, message=str),
    "assume": action("condition", effects=OBSERVED),
    "print": action("*values", effects=OBSERVED, prefix=str, hex=bool),
    "asm": define(
        "*operands",
        "elementwise PTX, which takes `pack` elements at a time",
        effects=lambda attributes: PURE if attributes["pure"] else ORDERS,
        results=MANY,
        text=str,
        constraints=str,
        pure=bool,
        pack=int,
    ),
    "special": action("", "an i32 or an i64", results=1, register=one_of("smid", "globaltimer")),
    "grid_dependency": action("", action=one_of("wait", "launch_dependents")),
}

# Each also has the effects of the ops inside it.
CONTROL = {
    "for": action(
        "start stop step *initial",
        "Python's range over one integer type; the step may be negative. Its region takes "
        "(index, *carried). The attributes are those of tl.range",
        effects=OBSERVED,
        results=MANY,
        regions=1,
        num_stages=optional(int),
        unroll=optional(int),
        flatten=FLAG,
        disable_licm=FLAG,
    ),
    "while": action(
        "*initial",
        "both regions take the carried values. The first yields one i1, the second the next "
        "values. The results are the carried values when the first yields False",
        effects=OBSERVED,
        results=MANY,
        regions=2,
    ),
    "if": action("condition", "on a scalar i1", effects=OBSERVED, results=MANY, regions=2),
    "yield": action("*values", "ends every block", effects=OBSERVED),
}

TILE_OPS = ELEMENTWISE | SOURCES | SHAPES | COMBINING | MEMORY | EFFECTS | CONTROL
