"""Turns the Python arguments of one launch into what the compiler and the backends need."""

from __future__ import annotations

import inspect
import numbers
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from tinytriton.errors import KernelError
from tinytriton.frontend.function import KernelFunction
from tinytriton.frontend.keys import is_definition, is_value
from tinytriton.frontend.signature import (
    Argument,
    ConstantArgument,
    DescriptorArgument,
    RuntimeArgument,
    TupleArgument,
)
from tinytriton.ir.types import F32, I1, I32, I64, Element, Pointer
from tinytriton.language import dtypes
from tinytriton.language.constants import constexpr, constexpr_function, unwrap
from tinytriton.runtime.arrays import Array, ArrayError, describe
from tinytriton.runtime.errors import launch_error
from tinytriton.runtime.specialisation import IS_ONE, NOTHING, Facts, classify, divisor_of
from tinytriton.runtime.tensor_descriptor import TensorDescriptor

_CONSTANTS = constexpr | KernelFunction | constexpr_function  # whatever the parameter
_PYTHON_TYPES: dict[str, Element] = {"int": I32, "float": F32, "bool": I1}


@dataclass(frozen=True)
class Parameter:
    """A parameter of a jit function."""

    num: int
    name: str
    default: Any = inspect.Parameter.empty
    annotation: str = ""
    element: Element | None = None  # fixed by the annotation
    do_not_specialize: bool = False
    do_not_specialize_on_alignment: bool = False

    @classmethod
    def of(
        cls,
        num: int,
        parameter: inspect.Parameter,
        unspecialised: Collection[int | str],
        unaligned: Collection[int | str],
    ) -> Parameter:
        name, given = parameter.name, parameter.annotation
        annotation = getattr(given, "__name__", str(given)) if given is not parameter.empty else ""
        annotation = re.sub(r"\b(?:\w+\.)+", "", annotation).strip("'\"")
        element = given.element if isinstance(given, dtypes.dtype) else _annotated(annotation)
        plain, loose = (num in names or name in names for names in (unspecialised, unaligned))
        return cls(num, name, parameter.default, annotation, element, plain, loose)

    @property
    def is_constexpr(self) -> bool:
        return "constexpr" in self.annotation

    @property
    def is_const(self) -> bool:
        return self.annotation == "const" or self.annotation.startswith(("const_pointer", "*k"))

    @property
    def has_default(self) -> bool:
        return self.default is not inspect.Parameter.empty


def _annotated(text: str) -> Element | None:
    """The type that an annotation names. With postponed evaluation, all are strings."""
    if pointer := re.fullmatch(r"pointer_type\((\w+)\)", text):
        pointee = _annotated(pointer[1])
        return Pointer(pointee) if pointee else None
    named = getattr(dtypes, text, None)
    try:
        return (named if isinstance(named, dtypes.dtype) else dtypes.str_to_ty(text)).element
    except (ValueError, KernelError):
        return _PYTHON_TYPES.get(text)


class Binding:
    """One launch's arguments. `names`, `values` and `facts` go by kernel parameter."""

    def __init__(self, parameters: Sequence[Parameter], given: Sequence[Any]) -> None:
        self.names: list[str] = []
        self.values: list[Any] = []  # an Array or a number
        self.facts: list[int] = []
        self.constants = constants_among(parameters, given)
        self.types = {
            parameter.name: self._constant(value)
            if parameter.is_constexpr
            else self._bind(parameter, parameter.name, value)
            for parameter, value in zip(parameters, given, strict=True)
        }
        self.arrays: list[Array] = [value for value in self.values if type(value) is Array]

    def signature(self) -> tuple[str, ...]:
        """Per Python parameter, its type or its constant, in words."""
        return tuple(map(_spell, self.types.values()))

    def specialised(self, facts: Facts) -> dict[str, Argument]:
        """The arguments as the front end takes them."""
        remaining = iter(facts)
        return {name: with_facts(each, remaining) for name, each in self.types.items()}

    def numbers(self) -> list[Any]:
        """The values, with addresses for arrays."""
        return [value.address if type(value) is Array else value for value in self.values]

    def _constant(self, value: Any) -> ConstantArgument:
        return ConstantArgument(_plain_constant(unwrap(value)))

    def _bind(self, parameter: Parameter, name: str, value: Any) -> Argument:
        if value is None or isinstance(value, _CONSTANTS):
            return self._constant(value)
        if isinstance(value, tuple):
            inner = Parameter(parameter.num, name)
            items = (self._bind(inner, f"{name}[{i}]", item) for i, item in enumerate(value))
            return TupleArgument(tuple(items), type(value) if hasattr(value, "_fields") else None)
        # PyTorch makes upstream's, when it runs a graph that holds a launch of ours.
        if isinstance(value, TensorDescriptor) or type(value).__name__ == "TensorDescriptor":
            return self._descriptor(name, value)
        value = _plain_constant(value)
        if isinstance(value, int | float):
            return self._number(parameter, name, value)
        return self._array(parameter, name, value)

    def _descriptor(self, name: str, value: TensorDescriptor) -> DescriptorArgument:
        def bind(field: str, element: Element) -> tuple[RuntimeArgument, ...]:
            return tuple(
                self._number(Parameter(0, name), f"{name}.{field}[{axis}]", int(number), element)
                for axis, number in enumerate(getattr(value, field))
            )

        base = self._array(Parameter(0, name), name, value.base)
        block = tuple(int(size) for size in value.block_shape)
        shape, strides = bind("shape", I32), bind("strides", I64)
        rounds = bool(getattr(value, "round_f32_to_tf32", False))  # Triton 3.6's has none
        return DescriptorArgument(base, shape, strides, block, value.padding, rounds)

    def _number(
        self, parameter: Parameter, name: str, value: Any, element: Element | None = None
    ) -> RuntimeArgument:
        element = element or parameter.element or _natural_type(value)
        fact = NOTHING
        if element.kind == "float":
            value = float(value)
        elif element is I1:
            value = bool(value)
        elif isinstance(value, float):
            message = f"`{name}` is declared as {parameter.annotation}, and was given {value!r}"
            raise launch_error(message, "arg.annotation", "pass an integer")
        elif not _fits(value, element):
            message = f"`{name}` is {value}, which does not fit in {dtypes.from_element(element)}"
            raise launch_error(message, "arg.int")
        else:
            value = int(value)
            fact = _fact(parameter, value, may_be_one=parameter.element is None)
        if isinstance(element, Pointer):
            value = Array(element.pointee, value, value, value, name=name, has_size=False)
        return self._add(name, value, fact, RuntimeArgument(element))

    def _array(self, parameter: Parameter, name: str, value: Any) -> RuntimeArgument:
        declared = parameter.element.pointee if isinstance(parameter.element, Pointer) else None
        try:
            array = describe(value, declared)
        except ArrayError as error:
            raise launch_error(f"`{name}` {error}", "arg.pointer") from None
        if array is None:
            message = f"`{name}` is a {type(value).__name__}, which cannot be passed at run time"
            hint = f"pass an array, a number, None or a tuple, or declare `{name}: tl.constexpr`"
            raise launch_error(message, "arg.constexpr", hint)
        array.name = name
        argument = RuntimeArgument(Pointer(array.element), read_only=parameter.is_const)
        return self._add(name, array, _fact(parameter, array.address), argument)

    def _add(self, name: str, value: Any, fact: int, argument: RuntimeArgument) -> RuntimeArgument:
        self.names.append(name)
        self.values.append(value)
        self.facts.append(fact)
        return argument


def _plain_constant(value: Any) -> Any:
    """A NumPy scalar as Python's own."""
    if isinstance(value, tuple):
        items = [_plain_constant(item) for item in value]
        return value._make(items) if hasattr(value, "_make") else tuple(items)
    is_scalar = isinstance(value, numbers.Real) or type(value).__name__ == "bool"
    return value.item() if is_scalar and hasattr(value, "item") else value


def constants_among(parameters: Sequence[Parameter], given: Sequence[Any]) -> tuple[Any, ...]:
    """All of a launch's arguments that the front end sees more of than a type."""
    found: list[Any] = []
    for parameter, value in zip(parameters, given, strict=True):
        found += (value,) if parameter.is_constexpr else _constants_in(value)
    return tuple(found)


def _constants_in(value: Any) -> list[Any]:
    if isinstance(value, tuple):
        return [type(value), *(found for item in value for found in _constants_in(item))]
    return [value] if isinstance(value, _CONSTANTS) else []


def _natural_type(value: int | float) -> Element:
    if isinstance(value, bool | float):
        return I1 if isinstance(value, bool) else F32
    return classify(value).element


def _fits(value: int, element: Element) -> bool:
    lowest = -(1 << element.bits - 1) if element.kind == "int" else 0
    return bool(lowest <= value < lowest + (1 << element.bits))


def _fact(parameter: Parameter, value: int, may_be_one: bool = False) -> int:
    if parameter.do_not_specialize:
        return NOTHING
    if may_be_one and classify(value).fact == IS_ONE:
        return IS_ONE
    return NOTHING if parameter.do_not_specialize_on_alignment else divisor_of(value)


def with_facts(argument: Any, facts: Iterator[int]) -> Any:
    """The argument, with the next of `facts` for each kernel parameter in it."""
    match argument:
        case RuntimeArgument():
            fact = next(facts)
            return replace(argument, divisor=max(fact, 1), is_one=fact == IS_ONE)
        case TupleArgument(items):
            return replace(argument, items=tuple(with_facts(item, facts) for item in items))
        case DescriptorArgument(base, shape, strides):
            base, *rest = (with_facts(each, facts) for each in (base, *shape, *strides))
            rank = len(shape)
            return replace(argument, base=base, shape=(*rest[:rank],), strides=(*rest[rank:],))
    return argument


def _spell(argument: Argument) -> str:
    match argument:
        case RuntimeArgument(element):
            return element.name
        case ConstantArgument(value):
            return f"={_spell_constant(value)}"
        case TupleArgument(items, named):
            return f"{getattr(named, '_fields', '')}({', '.join(map(_spell, items))})"
        case DescriptorArgument(base, _, _, block_shape, padding, rounds):
            return f"descriptor({_spell(base)}, {block_shape}, {padding}{', tf32' * rounds})"


def _spell_constant(value: Any) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(_spell_constant, value))})"
    if is_value(value):
        return repr(value)
    if is_definition(value) or isinstance(value, constexpr_function):
        return str(getattr(value, "__name__", value))
    return f"a {type(value).__name__}"
