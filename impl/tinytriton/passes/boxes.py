"""Recognises loads and stores of boxes of strided arrays, which bulk tensor copies can do.

An address is `offset + sum((coordinate + index) * stride)` over the array's dimensions. Any way of
sharing its terms among coordinates gives the same addresses; the choices here aim at the one that
passes the checks at launch. Whether a copy may run early or late is the caller's question.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from tinytriton.analysis.affine import (
    AffineForms,
    Form,
    NotAffineError,
    all_conditions,
    index_atom,
    not_negative,
)
from tinytriton.analysis.arrays import ALIGNMENT, MAX_COORDINATE, MAX_RANK, Dimension, ImpliedArray
from tinytriton.analysis.branches import Branches
from tinytriton.analysis.guards import Guard, GuardedForms, as_guards
from tinytriton.analysis.polynomials import (
    ONE,
    ZERO,
    Atom,
    Monomial,
    Polynomial,
    Term,
    is_dynamic,
    is_index,
    magnitude,
    varies,
)
from tinytriton.analysis.ranges import Condition, Preconditions, Ranges
from tinytriton.ir.core import Kernel, Op, Value, constant_of
from tinytriton.ir.types import I32
from tinytriton.ir.views import Access
from tinytriton.passes.scalars import ScalarBuilder

_LOWEST_ADDRESS = 1024  # so that no driver is asked for a tensor map at null
_LONG_STRIDE = 1 << 32  # bytes


@dataclass(frozen=True)
class Box:
    """Its coordinates number the kernel's loops, so apply it before adding or removing one."""

    array: ImpliedArray
    guards: tuple[Guard, ...] = ()  # a tile that fails one is not that box
    values: Sequence[Value] = ()  # that their atoms stand for


class _NoBoxError(Exception):
    pass


def match_boxes(
    kernel: Kernel, ops: Iterable[Op], with_guards: bool = False
) -> dict[Op, Box | str]:
    """For each load or store, its box or the reason why it has none."""
    forms = GuardedForms(kernel) if with_guards else AffineForms(kernel)
    values = forms.values if isinstance(forms, GuardedForms) else ()
    branches, matches = Branches(kernel), dict[Op, Box | str]()
    for op in ops:
        try:
            matches[op] = Box(*_match(kernel, forms, branches, op), values)
        except _NoBoxError as error:
            matches[op] = str(error)
    return matches


def apply_boxes(kernel: Kernel, boxes: Mapping[Op, Box]) -> dict[Op, Op]:
    """Turns each op into a `box_load`, a `guarded_load` or a `box_store`, in place."""
    emitter = ScalarBuilder(kernel, next((box.values for box in boxes.values() if box.guards), ()))
    for op in emitter.visit(boxes):
        array, guards, access = boxes[op].array, boxes[op].guards, Access(op)
        coordinates = [emitter.emit(dimension.coordinate, I32) for dimension in array.dimensions]
        if guards:
            op.name, first = "guarded_load", [access.pointers, access.mask, emitter.test(guards)]
        else:
            op.name, first = f"box_{op.name}", [access.values] if op.name == "store" else []
        op.operands, op.attrs = [*first, *coordinates], {"array": array}
    return {op: op for op in boxes}


def _match(
    kernel: Kernel, forms: AffineForms, branches: Branches, op: Op
) -> tuple[ImpliedArray, tuple[Guard, ...]]:
    if op.name not in ("load", "store") or op.attrs.get("volatile"):
        raise _NoBoxError("it is not a plain load or store")
    pointers, mask = Access(op).pointers, Access(op).mask
    if op.name == "load" and not constant_of(mask) and not is_zero(Access(op).other):
        raise _NoBoxError("`other` is not zero")
    address, inside = _form(forms, pointers, "address"), _form(forms, mask, "mask")
    parameter, element = address.parameter, pointers.type.pointee
    assert parameter is not None
    if isinstance(parameter, int) and kernel.divisors[parameter] < ALIGNMENT:
        raise _NoBoxError("the array does not start on a 16-byte boundary")

    builder = _ArrayBuilder(address.value, pointers.type.shape)
    # A box may leave its array only if the base is in memory, and `_LOWEST_ADDRESS` is not.
    limits, tested = ((), inside.limits) if isinstance(parameter, Atom) else (inside.limits, ())
    for limit in limits:
        builder.add_limit(limit)
    builder.place_varying_terms()
    builder.place_fixed_terms()
    if isinstance(parameter, Atom):
        builder.place_address(parameter, element.bytes)
        parameter = None
    _check_layout(builder.dimensions, element.bytes)

    conditions = all_conditions(address.conditions, inside.conditions, builder.conditions())
    guarded = [each for each in conditions if is_dynamic(each.value)]
    guarded += [not_negative(limit, "the mask cuts the tile") for limit in tested]
    try:
        guards, assumed = as_guards(guarded)
    except NotAffineError as error:
        raise _NoBoxError(f"the address {error}") from None
    assumed += [each for each in conditions if not is_dynamic(each.value)]
    conditions = all_conditions(branches.where_reached(op, assumed))
    optimisation = "tma" if op.name == "load" else "tma-store"
    checks = Preconditions(optimisation, tuple(filter(_is_open, conditions)))
    dimensions = tuple(builder.dimensions)
    return ImpliedArray(parameter, element, builder.rest, dimensions, checks), (*guards,)


def _form(forms: AffineForms, value: Value, role: str) -> Form:
    try:
        return forms.of(value)
    except NotAffineError as error:
        raise _NoBoxError(f"the {role} {error}") from None


def is_zero(value: Value) -> bool:
    while value.op is not None and value.op.name in ("broadcast", "reshape", "cast"):
        value = value.op.operands[0]
    number = constant_of(value)
    return number == 0 and math.copysign(1, number) > 0


def _is_open(condition: Condition) -> bool:
    """Whether only a launch can decide it. Raises if no launch meets it."""
    if not condition.is_static:
        return True
    if not Ranges().holds(condition):
        raise _NoBoxError(condition.failure)
    return False


def _check_layout(dimensions: list[Dimension], element_bytes: int) -> None:
    if len(dimensions) > MAX_RANK:
        raise _NoBoxError(f"the array would have more than {MAX_RANK} dimensions")
    if dimensions[0].size * element_bytes < ALIGNMENT:
        raise _NoBoxError("the tile's rows are shorter than 16 bytes")
    for dimension in dimensions[1:]:
        stride = (dimension.stride * element_bytes).constant
        if stride is not None and (stride < 0 or stride % ALIGNMENT):
            raise _NoBoxError(f"a stride of {stride} bytes is not a positive multiple of 16")


class _ArrayBuilder:
    """Moves the terms of an address from `rest` into coordinates."""

    def __init__(self, address: Polynomial, shape: tuple[int, ...]) -> None:
        indexed, self.rest = address.partition(is_index)
        self.dimensions: list[Dimension] = []
        self.always_true: list[Polynomial] = []
        self.zeros: list[Polynomial] = []
        for axis, size in reversed(list(enumerate(shape))):
            if size == 1:
                continue
            stride = indexed.quotient(Polynomial.of(index_atom(axis, size)))
            if not stride:
                raise _NoBoxError(f"the address repeats along axis {axis}")
            if not stride.is_fixed:
                raise _NoBoxError(f"the stride of axis {axis} varies within the launch")
            self.dimensions.append(Dimension(axis, size, stride, ZERO))
        self.dimensions.sort(key=lambda dimension: dimension.stride != ONE)
        if not self.dimensions or self.dimensions[0].stride != ONE:
            raise _NoBoxError("no axis is known to be contiguous")

    def move(self, number: int, amount: Polynomial) -> None:
        """Adds to a coordinate. Bounds move along, so only a fixed amount may meet any."""
        axis, size, stride, coordinate, bounds = self.dimensions[number]
        moved = tuple(bound + amount for bound in bounds)
        self.dimensions[number] = Dimension(axis, size, stride, coordinate + amount, moved)
        self.rest -= amount * stride

    def add_limit(self, limit: Polynomial) -> None:
        """`coordinate + index < bound` gives an extent. Any other limit must hold throughout."""
        indexed, uniform = limit.partition(is_index)
        if len(indexed.terms) > 1:
            raise _NoBoxError("the mask is not a box")
        varying, fixed = uniform.partition(varies)
        coordinate = varying * -1
        for number, dimension in enumerate(self.dimensions):
            assert dimension.axis is not None
            if indexed.terms != (((index_atom(dimension.axis, dimension.size),), -1),):
                continue
            if not dimension.bounds and self.has_terms_of(coordinate * dimension.stride):
                self.move(number, coordinate)
            if (moved := self.dimensions[number]).coordinate == coordinate:
                self.dimensions[number] = moved._replace(bounds=(*moved.bounds, fixed + 1))
                return
        self.always_true.append(limit)

    def has_terms_of(self, part: Polynomial) -> bool:
        return dict(part.terms).keys() <= dict(self.rest.terms).keys()

    def outer_dimensions(self) -> list[int]:
        """All but the contiguous one, those with the longest strides first."""
        return sorted(
            range(1, len(self.dimensions)),
            key=lambda number: max(map(magnitude, self.dimensions[number].stride.terms)),
            reverse=True,
        )

    def absorb(self, number: int, terms: Polynomial) -> None:
        stride = self.dimensions[number].stride
        amount = terms.quotient(stride)
        if amount and len((terms - amount * stride).terms) < len(terms.terms):
            self.move(number, amount)

    def place_varying_terms(self) -> None:
        """Into unmasked axes where they fit, and otherwise into dimensions of their own."""
        for number in self.outer_dimensions():
            if not self.dimensions[number].bounds:
                self.absorb(number, self.rest.partition(varies)[0])
        if not self.dimensions[0].bounds:
            self.move(0, Polynomial(filter(self.runs_along_rows, self.rest.terms)))
        for variable, stride in _by_variable(self.rest):
            self.add_dimension(variable, stride)

    def runs_along_rows(self, term: Term) -> bool:
        atoms, factor = term
        row_strides = (dimension.stride.constant for dimension in self.dimensions[1:])
        is_small = all(map(varies, atoms)) and all(factor < s for s in row_strides if s)
        return any(map(varies, atoms)) and (is_small or factor < 0)

    def add_dimension(self, variable: Polynomial, stride: Polynomial) -> None:
        for number, dimension in enumerate(self.dimensions):
            ratio = stride.quotient(dimension.stride)
            if dimension.axis is None and ratio * dimension.stride == stride:
                self.move(number, variable * ratio)
                return
        sign = 1 if max(stride.terms, key=magnitude)[1] > 0 else -1
        self.dimensions.append(Dimension(None, 1, stride * sign, ZERO))
        self.move(len(self.dimensions) - 1, variable * sign)

    def place_fixed_terms(self) -> None:
        """What no stride divides stays as the offset, unless the rows count down from it."""
        for number in self.outer_dimensions():
            self.absorb(number, self.rest)
        if any(factor < 0 for _, factor in self.dimensions[0].coordinate.terms):
            self.move(0, self.rest)

    def place_address(self, base: Atom, element_bytes: int) -> None:
        """The array is all memory, and two more dimensions lead to where `base` points."""

        def applied(name: str, value: Polynomial, number: int) -> Polynomial:
            return Polynomial.of(Atom(name, 0, (value, Polynomial.of(number)), "i64"))

        distance = Polynomial.of(base) + self.rest * element_bytes - _LOWEST_ADDRESS
        for coordinate, stride in (
            (applied("div", applied("rem", distance, _LONG_STRIDE), ALIGNMENT), ALIGNMENT),
            (applied("div", distance, _LONG_STRIDE), _LONG_STRIDE),
        ):
            stride_in_elements = Polynomial.of(stride // element_bytes)
            self.dimensions.append(Dimension(None, 1, stride_in_elements, coordinate))
        self.rest = Polynomial.of(_LOWEST_ADDRESS // element_bytes)
        self.zeros.append(applied("rem", distance, ALIGNMENT))

    def conditions(self) -> Iterable[Condition]:
        for remainder in self.zeros:
            yield Condition(remainder, 0, 0, "the array does not start on a 16-byte boundary")
        for limit in self.always_true:
            yield not_negative(limit, "the mask cuts a tile elsewhere than at the array's far edge")
        for _, size, _, coordinate, _ in self.dimensions:
            failure = "a coordinate may be negative, or too large for 32 bits"
            yield Condition(coordinate, 0, MAX_COORDINATE - size + 1, failure)


def _by_variable(polynomial: Polynomial) -> list[tuple[Polynomial, Polynomial]]:
    """Each product of varying atoms with the fixed factor that it has, the smallest first."""
    factors: dict[Monomial, list[Term]] = defaultdict(list)
    for atoms, factor in polynomial.terms:
        if variable := tuple(filter(varies, atoms)):
            factors[variable].append((tuple(atom for atom in atoms if atom.is_fixed), factor))
    ordered = sorted(factors.items(), key=lambda item: max(map(magnitude, item[1])))
    return [(Polynomial([(variable, 1)]), Polynomial(terms)) for variable, terms in ordered]
