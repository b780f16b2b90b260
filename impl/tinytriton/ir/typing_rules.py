"""The types that each op on tiles takes and gives. Layouts play no part."""

from __future__ import annotations

from collections.abc import Callable

from tinytriton.ir.core import Op
from tinytriton.ir.levels import DEFINITIONS
from tinytriton.ir.tile_ops import COMPARISONS, ELEMENTWISE, MEMORY
from tinytriton.ir.types import F16, F32, F64, I1, I32, I64, Pointer, Type

INTEGERS = ("int", "uint")
_KINDS = {
    **dict.fromkeys(("add", "sub", "mul", "div", "rem", "neg", "abs"), (*INTEGERS, "float")),
    **dict.fromkeys(("and", "or", "xor"), (*INTEGERS, "bool")),
    **dict.fromkeys(("shl", "shr", "mulhi"), INTEGERS),
    **dict.fromkeys(("fma", "div_approx"), ("float",)),
}


def elements_fit(op: Op) -> bool:
    """Of an elementwise op."""
    result, elements = op.result.type.element, [value.type.element for value in op.operands]
    if op.name in COMPARISONS:
        return result is I1 and elements[0] == elements[1]
    match op.name:
        case "select":
            return elements == [I1, result, result]
        case "cast":
            return "pointer" not in (result.kind, elements[0].kind)
        case "bitcast":
            return result.bits == elements[0].bits
        case "addptr":
            return result.kind == "pointer" and elements[0] == result and elements[1] in (I32, I64)
        case "math":
            return True
    is_uniform = all(element == result for element in elements)
    return is_uniform and result.kind in _KINDS.get(op.name, (result.kind,))


def _shapes(op: Op) -> list[tuple[int, ...]]:
    return [value.type.shape for value in (*op.operands, *op.results)]


def _keeps_element(op: Op) -> bool:
    return len({value.type.element for value in (*op.operands, *op.results)}) == 1


def _broadcast(op: Op) -> bool:
    small, large = _shapes(op)
    stretches = all(a in (1, b) for a, b in zip(small, large, strict=False))
    return _keeps_element(op) and len(small) in (0, len(large)) and stretches


def _permute(op: Op) -> bool:
    (source, result), order = _shapes(op), op.attrs["order"]
    is_order = sorted(order) == list(range(len(source)))
    return _keeps_element(op) and is_order and result == tuple(source[axis] for axis in order)


def _combine(op: Op) -> bool:
    shape, axis, region = op.operands[0].type.shape, op.attrs["axis"], op.regions[0]
    scalars = [Type(value.type.element) for value in op.operands]
    kept = shape if op.name == "scan" else shape[:axis] + shape[axis + 1 :]
    return (
        0 <= axis < len(shape)
        and _shapes(op) == [shape] * len(scalars) + [kept] * len(scalars)
        and [Type(value.type.element) for value in op.results] == scalars
        and [value.type for value in region.args] == scalars * 2
        and [value.type for value in region.yielded] == scalars
        and all(
            inner.name in ELEMENTWISE or inner.name in ("const", "asm") for inner in region.ops[:-1]
        )
    )


def _dot(op: Op) -> bool:
    a, b, acc, result = _shapes(op)
    return (
        len(a) == len(b) in (2, 3)
        and (a[:-2], a[-1]) == (b[:-2], b[-2])
        and acc == result == (*a[:-1], b[-1])
        and op.operands[2].type.element is op.result.type.element
        and op.result.type.element in ((F16, F32) if op.attrs.get("half") else (F32, F64, I32))
    )


def _access(op: Op) -> bool:
    pointer, *others = (value.type.element for value in (*op.operands, *op.results))
    if not isinstance(pointer, Pointer):
        return False
    _, *names = DEFINITIONS[op.name].operands
    expected = [I1 if name == "mask" else pointer.pointee for name in (*names, *op.results)]
    return others == expected and len(set(_shapes(op))) == 1


def _is_same_tile(op: Op) -> bool:
    return _keeps_element(op) and len(set(_shapes(op))) == 1


TILE_RULES: dict[str, Callable[[Op], bool]] = {
    "arange": lambda op: op.result.type.element is I32 and len(op.result.type.shape) == 1,
    "broadcast": _broadcast,
    "reshape": lambda op: _keeps_element(op) and op.operands[0].type.size == op.result.type.size,
    "permute": _permute,
    "join": lambda op: _shapes(op) == [(shape := _shapes(op)[0]), shape, (*shape, 2)],
    "split": lambda op: _shapes(op) == [(*(shape := _shapes(op)[-1]), 2), shape, shape],
    "reduce": _combine,
    "scan": _combine,
    "gather": lambda op: op.operands[1].type.element is I32 and len(set(_shapes(op)[1:])) == 1,
    "dot": _dot,
    **dict.fromkeys(("hint", "convert"), _is_same_tile),
    **dict.fromkeys((*MEMORY, "copy_tile"), _access),
}
