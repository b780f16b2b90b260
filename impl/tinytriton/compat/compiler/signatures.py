"""Triton's spelling of a kernel's types, constants and promises, as the front end's arguments."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from tinytriton.compat.spelling import Path
from tinytriton.errors import KernelError
from tinytriton.frontend.signature import (
    Argument,
    ConstantArgument,
    DescriptorArgument,
    RuntimeArgument,
    TupleArgument,
)
from tinytriton.ir.types import I32, I64, Pointer
from tinytriton.language.constants import unwrap
from tinytriton.language.dtypes import str_to_ty
from tinytriton.runtime.errors import launch_error
from tinytriton.runtime.specialisation import BEST_DIVISOR, divisor_of

_DESCRIPTOR = re.compile(r"tensordesc<(\w+)\[(\d+(?:, *\d+)*)\]>")


def parse(
    function: Any,
    signature: Mapping[str, Any],
    constants: Mapping[Path, Any],
    attrs: Mapping[Path, Any],
) -> dict[str, Argument]:
    def argument(name: str, path: Path, spelled: Any) -> Argument:
        if path in constants:
            return ConstantArgument(unwrap(constants[path]))
        if isinstance(spelled, tuple):
            items = (argument(f"{name}[{at}]", (*path, at), x) for at, x in enumerate(spelled))
            named = type(spelled) if hasattr(spelled, "_fields") else None
            return TupleArgument(tuple(items), named)
        if spelled in (None, "constexpr"):
            lack = "a value in `constexprs`" if spelled else "a type in `signature`"
            raise launch_error(f"`{name}` of {function.__name__} needs {lack}", "arg.binding")
        if found := _DESCRIPTOR.fullmatch(str(spelled)):
            return _descriptor(_typed(name, f"*{found[1]}"), tuple(map(int, found[2].split(","))))
        divisor = dict(attrs.get(path, ())).get("tt.divisibility", 1)
        typed = _typed(name, str(spelled))
        if dict(attrs.get(path, ())).get("tt.equal_to") == 1:
            return replace(typed, is_one=True)
        return (
            typed if typed.element.kind == "float" else replace(typed, divisor=divisor_of(divisor))
        )

    if unknown := signature.keys() - set(function.arg_names):
        message = f"{function.__name__} has no parameter `{min(unknown)}`"
        raise launch_error(message, "arg.binding", f"it takes {', '.join(function.arg_names)}")
    return {
        name: argument(name, (at,), signature.get(name))
        for at, name in enumerate(function.arg_names)
    }


def _typed(name: str, spelled: str) -> RuntimeArgument:
    try:
        element = str_to_ty(spelled).element
    except (ValueError, KernelError):
        message = f"`{name}` is declared as {spelled!r}, which is no type that kernels can take"
        hint = "write a type as 'i32', '*fp16' or 'tensordesc<fp16[64, 64]>'"
        raise launch_error(message, "arg.annotation", hint) from None
    is_const = isinstance(element, Pointer) and spelled.startswith("*k")
    return RuntimeArgument(element, read_only=is_const)


def _descriptor(base: RuntimeArgument, block: tuple[int, ...]) -> DescriptorArgument:
    """With what `TensorDescriptor` ensures of its base and its strides."""
    assert isinstance(base.element, Pointer)
    outer = RuntimeArgument(I64, divisor_of(BEST_DIVISOR // base.element.pointee.bytes))
    strides = (*[outer] * (len(block) - 1), RuntimeArgument(I64, is_one=True))
    shape = (RuntimeArgument(I32),) * len(block)
    return DescriptorArgument(replace(base, divisor=BEST_DIVISOR), shape, strides, block)
