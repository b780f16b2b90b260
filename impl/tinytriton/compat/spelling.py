"""A variant's arguments as Triton describes them. `compiler/signatures.py` goes the other way."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from tinytriton.frontend.signature import (
    Argument,
    ConstantArgument,
    DescriptorArgument,
    TupleArgument,
)
from tinytriton.ir.types import Element, Pointer

Path = tuple[int, ...]  # a parameter's number, and then the indices into its tuples
_IRREGULAR = {"i1": "u1", "f16": "fp16", "f32": "fp32", "f64": "fp64"}
_IRREGULAR |= {"f8e4": "fp8e4nv", "f8e5": "fp8e5"}


class Specialisation:
    """Has the attributes of an `ASTSource`. As in Triton, an integer equal to 1 is a constant."""

    def __init__(self, fn: Any, arguments: Mapping[str, Argument]) -> None:
        self.fn, self.name = fn, fn.__name__
        self.constants: dict[Path, Any] = {}
        self.attrs: dict[Path, list[list[Any]]] = {}
        numbered = enumerate(arguments.items())
        self.signature = {name: self._spell((at,), each) for at, (name, each) in numbered}

    def _spell(self, path: Path, argument: Argument) -> Any:
        if isinstance(argument, TupleArgument):
            items = [self._spell((*path, at), each) for at, each in enumerate(argument.items)]
            return argument.named(*items) if argument.named else tuple(items)
        if isinstance(argument, DescriptorArgument):
            return f"tensordesc<{_type(argument.base.element)[1:]}{list(argument.block_shape)}>"
        if isinstance(argument, ConstantArgument) or argument.is_one:
            self.constants[path] = getattr(argument, "value", 1)
            return "constexpr"
        self.attrs[path] = [["tt.divisibility", argument.divisor]] if argument.divisor > 1 else []
        return _type(argument.element).replace("*", "*k" if argument.read_only else "*", 1)


def _type(element: Element) -> str:
    if isinstance(element, Pointer):
        return f"*{_type(element.pointee)}"
    return _IRREGULAR.get(element.name, element.name)


def compute_cache_key(known: Any, specialization: Any, options: Any) -> str:
    """Of what the binder in `device_caches` gives."""
    return f"{specialization}{options}"


def serialize_specialization_data(
    name: str,
    signature: Any,
    constants: Mapping[Path, Any],
    attrs: Mapping[Path, Any],
    options: Any,
    key: str,
    target: Any = None,
) -> str:
    """JSON for a compile hook to log. A constant that JSON lacks becomes text."""
    data = {"name": name, "signature": signature, "options": vars(options), "key": key}
    data |= {"constant_keys": list(constants), "constant_vals": list(constants.values())}
    data |= {"attrs_keys": list(attrs), "attrs_vals": list(attrs.values()), "target": target}
    return json.dumps(data, default=str, skipkeys=True)
