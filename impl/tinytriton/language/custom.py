"""Elementwise operations that the user defines: in PTX or in a library."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from tinytriton.ir.types import Type
from tinytriton.language import dtypes
from tinytriton.language.checks import (
    as_dtype,
    as_flag,
    as_int,
    as_tuple,
    describe,
    is_power_of_two,
)
from tinytriton.language.conversion import (
    common_shape,
    convert,
    dtype_of,
    operand,
)
from tinytriton.language.tiles import Shape, emit, tensor
from tinytriton.language.tracing import current, error

Overloads = Mapping[tuple[dtypes.dtype, ...], tuple[str, dtypes.dtype]]


def broadcast_all(values: Any) -> tuple[list[tensor], Shape]:
    operands = [operand(value) for value in as_tuple(values)]
    shape = common_shape(*operands)
    return [convert(each, dtype_of(each), shape) for each in operands], shape


def as_pack(value: Any, clause: str) -> int:
    if not is_power_of_two(pack := as_int(value, "pack")) or pack > 128:
        raise error("value", f"pack is a power of two up to 128, not {describe(pack)}", clause)
    return pack


def inline_asm_elementwise(
    asm: Any,
    constraints: Any,
    args: Any,
    dtype: Any,
    is_pure: Any,
    pack: Any,
    _semantic: Any = None,
) -> Any:
    """Runs PTX on every `pack` elements. With several dtypes it gives several tiles."""
    if not isinstance(asm, str) or not isinstance(constraints, str):
        raise error("type", "the assembly and its constraints must be strings", "asm.elementwise")
    tiles, shape = broadcast_all(args)
    types = [as_dtype(each, "a result's dtype") for each in as_tuple(dtype)]
    attrs = {"pure": as_flag(is_pure, "is_pure"), "pack": as_pack(pack, "asm.pack")}
    op = current().op(
        "asm",
        [tile.handle for tile in tiles],
        [Type(type.element, shape) for type in types],
        text=asm,
        constraints=constraints,
        **attrs,
    )
    results = tuple(map(tensor, op.results, types))
    return results if isinstance(dtype, tuple | list) else results[0]


def extern_elementwise(
    lib_name: Any,
    lib_path: Any,
    args: Any,
    arg_type_symbol_dict: Overloads,
    is_pure: Any,
    _semantic: Any = None,
) -> tensor:
    """Calls the libdevice routine that the table gives for the arguments' dtypes."""
    if not isinstance(arg_type_symbol_dict, Mapping):
        raise error("type", "the routines must be given as a dict", "libdevice.functions")
    operands = [operand(each) for each in as_tuple(args)]
    exact = tuple(map(dtype_of, operands))

    def accepts(types: tuple[dtypes.dtype, ...]) -> bool:
        """A constant may stand for any type of its own kind, and an integer for a float."""
        return len(types) == len(operands) and all(
            own == type or (not isinstance(each, tensor) and (own.is_int() or type.is_floating()))
            for each, own, type in zip(operands, exact, types, strict=True)
        )

    for types in sorted(filter(accepts, arg_type_symbol_dict), key=lambda types: types != exact):
        (symbol, result), shape = arg_type_symbol_dict[types], common_shape(*operands)
        converted = [convert(each, type, shape) for each, type in zip(operands, types, strict=True)]
        return emit("math", converted, result, shape, function=symbol)
    forms = " or ".join(f"({', '.join(map(str, types))})" for types in arg_type_symbol_dict)
    message = f"this function takes {forms}, but got ({', '.join(map(str, exact))})"
    raise error("type", message, "libdevice.types", "cast the arguments with .to(...)")
