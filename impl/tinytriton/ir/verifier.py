"""Checks that a kernel is well formed: its ops, its SSA structure and its types."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Literal

from tinytriton.errors import CompilerBugError
from tinytriton.ir.core import Block, Kernel, Op, Value
from tinytriton.ir.thread_ops import THREAD_OPS
from tinytriton.ir.tile_ops import ELEMENTWISE, TILE_OPS
from tinytriton.ir.types import F32, F64, I1, I32, I64, Pointer, Type

COMPARISONS = frozenset({"eq", "ne", "lt", "le", "gt", "ge"})
_REGIONS = {"for": 1, "while": 2, "if": 2, "reduce": 1, "scan": 1}
_INTEGERS = ("int", "uint")
_KINDS = {
    **dict.fromkeys(("add", "sub", "mul", "div", "rem", "neg", "abs"), (*_INTEGERS, "float")),
    **dict.fromkeys(("and", "or", "xor"), (*_INTEGERS, "bool")),
    **dict.fromkeys(("shl", "shr", "mulhi"), _INTEGERS),
    **dict.fromkeys(("fma", "div_approx"), ("float",)),
}


class _MalformedError(Exception):
    pass


def verify(kernel: Kernel, level: Literal["tile", "thread"]) -> None:
    """Raises CompilerBugError, naming the first malformed op."""
    _Verifier(kernel.name, level).block(kernel.body)


def _require(condition: object, message: str) -> None:
    if not condition:
        raise _MalformedError(message)


def _signatures(ops: dict[str, str]) -> dict[str, tuple[int, bool, list[str]]]:
    """Per op: its fixed operands, whether more may follow, and its required attributes."""
    signatures = {}
    for name, text in ops.items():
        operands, _, attrs = text.split(":")[0][1:].partition(")")
        fixed = [item for item in operands.split(", ") if item and item[0] != "*"]
        required = [item for item in attrs.strip("{}").split(", ") if item and item[-1] != "?"]
        signatures[name] = len(fixed), "*" in operands, required
    return signatures


class _Verifier:
    def __init__(self, kernel: str, level: str) -> None:
        self.kernel, self.level = kernel, level
        self.signatures = _signatures(TILE_OPS if level == "tile" else THREAD_OPS)
        self.visible: set[Value] = set()
        self.defined: set[Value] = set()

    def block(self, block: Block) -> None:
        if not block.ops or block.ops[-1].name != "yield":
            raise CompilerBugError(f"a block of {self.kernel} does not end in a yield")
        self.visible.update(block.args)
        for op in block.ops:
            try:
                _require(op.name != "yield" or op is block.ops[-1], "it must end its block")
                self.op(op)
            except _MalformedError as error:
                operands = [value.type for value in op.operands]
                results = [value.type for value in op.results]
                raise CompilerBugError(
                    f"malformed {self.level} IR in {self.kernel} ({op.location or 'no location'}): "
                    f"{op.name} {operands} -> {results}: {error}"
                ) from None
        self.visible.difference_update(block.args, *(op.results for op in block.ops))

    def op(self, op: Op) -> None:
        _require(op.name in self.signatures, "there is no such op")
        fixed, variadic, required = self.signatures[op.name]
        count = len(op.operands)
        _require(count >= fixed if variadic else count == fixed, f"it takes {fixed} operands")
        for attribute in required:
            _require(attribute in op.attrs, f"it needs the attribute {attribute}")
        _require(self.visible.issuperset(op.operands), "an operand is not defined before it")
        _require(self.defined.isdisjoint(op.results), "a result is defined twice")
        _require(all(result.op is op for result in op.results), "a result names another op")
        if op.name != "roles":
            _require(len(op.regions) == _REGIONS.get(op.name, 0), "wrong number of regions")
        for region in op.regions:
            self.block(region)
        if op.name in ("for", "while", "if"):
            self.control(op)
        elif op.name in ELEMENTWISE:
            self.elementwise(op)
        elif self.level == "tile" and op.name in _TILE_RULES:
            _require(_TILE_RULES[op.name](op), f"its types break {TILE_OPS[op.name]}")
        self.visible.update(op.results)
        self.defined.update(op.results)

    def agree(self, given: Sequence[Value], wanted: Sequence[Value], what: str) -> None:
        _require(len(given) == len(wanted), f"{what} are {len(given)}, not {len(wanted)}")
        for value, target in zip(given, wanted, strict=True):
            stands_in = self.level == "thread" and value.type == Type(target.type.element)
            _require(value.type == target.type or stands_in, f"{what} include a {value.type}")

    def control(self, op: Op) -> None:
        if op.name == "if":
            _require(op.operands[0].type == Type(I1), "the condition must be a scalar i1")
            for region in op.regions:
                self.agree(region.args, [], "the region's arguments")
                self.agree(region.yielded, op.results, "the yielded values")
            return
        body, bounds = op.regions[-1], op.operands[:3] if op.name == "for" else []
        self.agree(op.operands[len(bounds) :], op.results, "the initial values")
        self.agree(body.args, [*bounds[:1], *op.results], "the region's arguments")
        self.agree(body.yielded, op.results, "the yielded values")
        if bounds:
            index = bounds[0].type
            _require(index.element.kind in _INTEGERS and not index.shape, "bounds are integers")
            _require(all(bound.type == index for bound in bounds), "bounds share one type")
        else:
            self.agree(op.regions[0].args, op.results, "the condition's arguments")
            self.agree(op.regions[0].yielded, [Value(Type(I1))], "the condition's values")

    def elementwise(self, op: Op) -> None:
        _require(len(op.results) == 1, "it has one result")
        result, elements = op.result.type, [value.type.element for value in op.operands]
        if self.level == "thread" and op.name == "bitcast":
            return
        for value in op.operands:
            stands_in = self.level == "thread" and value.type.size == 1
            _require(value.type.shape == result.shape or stands_in, "shapes differ")
        if op.name in COMPARISONS:
            valid = result.element is I1 and elements[0] == elements[1]
        elif op.name == "select":
            valid = elements == [I1, result.element, result.element]
        elif op.name == "cast":
            valid = "pointer" not in (result.element.kind, elements[0].kind)
        elif op.name == "bitcast":
            valid = result.element.bits == elements[0].bits
        elif op.name == "addptr":
            valid = result.element.kind == "pointer" and elements[0] == result.element
            valid = valid and elements[1] in (I32, I64)
        else:
            valid = op.name == "math" or all(element == result.element for element in elements)
            valid = valid and result.element.kind in _KINDS.get(op.name, (result.element.kind,))
        _require(valid, "its element types do not fit")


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
        and op.operands[2].type.element is op.result.type.element in (F32, F64, I32)
    )


def _access(op: Op) -> bool:
    pointer, *others = (value.type.element for value in (*op.operands, *op.results))
    if not isinstance(pointer, Pointer):
        return False
    item = pointer.pointee
    expected = {
        "load": [I1, item, item],
        "store": [item, I1],
        "atomic": [item, I1, item],
        "atomic_cas": [item, item, item],
    }
    return others == expected[op.name] and len(set(_shapes(op))) == 1


_TILE_RULES: dict[str, Callable[[Op], bool]] = {
    "const": lambda op: isinstance(op.attrs["value"], int | float),
    "arange": lambda op: op.result.type.element is I32 and len(op.result.type.shape) == 1,
    "broadcast": _broadcast,
    "reshape": lambda op: _keeps_element(op) and op.operands[0].type.size == op.result.type.size,
    "permute": _permute,
    "join": lambda op: _shapes(op) == [(shape := _shapes(op)[0]), shape, (*shape, 2)],
    "split": lambda op: _shapes(op) == [(*(shape := _shapes(op)[-1]), 2), shape, shape],
    "reduce": _combine,
    "scan": _combine,
    "gather": lambda op: op.operands[1].type == op.result.type.of(I32),
    "dot": _dot,
    "hint": lambda op: op.operands[0].type == op.result.type,
    **dict.fromkeys(("load", "store", "atomic", "atomic_cas"), _access),
}
