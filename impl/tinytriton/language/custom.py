"""Elementwise operations that the user defines: in the language, in PTX or in a library."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from tinytriton.ir.core import Value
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
    stretch,
    with_shape,
)
from tinytriton.language.reductions import trace_elements
from tinytriton.language.shapes import interleave, split
from tinytriton.language.tiles import Shape, emit, tensor
from tinytriton.language.tracing import current, error

Overloads = Mapping[tuple[dtypes.dtype, ...], tuple[str, dtypes.dtype]]


def _broadcast_all(values: Any) -> tuple[list[tensor], Shape]:
    operands = [operand(value) for value in as_tuple(values)]
    shape = common_shape(*operands)
    return [convert(each, dtype_of(each), shape) for each in operands], shape


def _pack(value: Any, clause: str) -> int:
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
    tiles, shape = _broadcast_all(args)
    types = [as_dtype(each, "a result's dtype") for each in as_tuple(dtype)]
    attrs = {"pure": as_flag(is_pure, "is_pure"), "pack": _pack(pack, "asm.pack")}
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


def _deal(x: tensor, ways: int) -> list[tensor]:
    """Tile i holds elements i, i + ways, and so on."""
    if ways == 1:
        return [x]
    even, odd = (_deal(half, ways // 2) for half in split(with_shape(x, (x.numel // 2, 2))))
    return [each for pair in zip(even, odd, strict=True) for each in pair]


def _collect(parts: list[tensor]) -> tensor:
    """Undoes `_deal`."""
    return parts[0] if len(parts) == 1 else interleave(_collect(parts[::2]), _collect(parts[1::2]))


def map_elementwise(scalar_fn: Any, *args: Any, pack: Any = 1) -> Any:
    """Applies a jit function of scalars, which may use `if`, to every `pack` elements."""
    (tiles, shape), pack = _broadcast_all(args), _pack(pack, "call.map")
    if not tiles or tiles[0].numel < pack:
        raise error("shape", f"tl.map_elementwise needs at least {pack} elements", "call.map")
    inputs = [part for tile in tiles for part in _deal(tile, pack)]
    block, results = trace_elements(scalar_fn, [each.dtype for each in inputs], "call.map")
    if not results or len(results) % pack:
        message = f"{describe(scalar_fn)} returns {len(results)} values, but pack is {pack}"
        raise error("type", message, "call.map")
    # With branches turned into selects, the same ops work on whole tiles.
    wide = {argument: each.handle for argument, each in zip(block.args, inputs, strict=True)}

    def widened(value: Value) -> Value:
        if value not in wide:
            scalar = tensor(value, dtypes.from_element(value.type.element))
            wide[value] = stretch(scalar, inputs[0].shape).handle
        return wide[value]

    for op in block.ops:
        for value in op.operands:
            widened(value)
        current().block.ops.append(copy := op.clone(wide))
        for result in copy.results:
            result.type = Type(result.type.element, inputs[0].shape)
    outputs = [tensor(widened(result.handle), result.dtype) for result in results]
    groups = [outputs[at : at + pack] for at in range(0, len(outputs), pack)]
    tiles = [with_shape(_collect(group), shape) for group in groups]
    return tiles[0] if len(tiles) == 1 else tuple(tiles)
