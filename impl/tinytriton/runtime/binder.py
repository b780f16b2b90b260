"""Writes, for each kernel, the function that `kernel[grid](...)` calls.

Python binds the arguments, since the function has the kernel's own parameters. It then sums them up
in a key. If a launch with that key has gone to the GPU before, this one is a look-up and a driver
call. Anything else, a failure included, takes the general path in `launch.py`.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from types import NoneType
from typing import Any, NamedTuple

from tinytriton import settings
from tinytriton.frontend.function import UsedGlobal, constant_key
from tinytriton.language.dtypes import dtype
from tinytriton.runtime.arguments import DIVISORS, Parameter
from tinytriton.runtime.arrays import torch_classes
from tinytriton.runtime.dynamo import untraced

MISSING: Any = object()
COMMON_OPTIONS = ("num_warps", "num_stages")
PLAIN_TYPES = frozenset({int, float, bool, NoneType})


class Shortcut(NamedTuple):
    start: Callable[..., Any]  # takes the grid, the stream and every argument but the constexprs
    guards: tuple[UsedGlobal, ...]
    current_stream: Callable[[int], int]
    device: int


# Every name of the binder's own starts with `_tt_`, written `$` here.
_ARGUMENT = """
        $type{i} = $type({name})
        if $type{i} is $int:
            $value{i} = {name}
            $key{i} = $divisors[{name} & 15] if 1 < {name} < 2147483648 else $unusual({name})
        elif $type{i} in $torch_classes:
            $value{i} = {name}.data_ptr()
            $key{i} = ({name}.dtype, {name}.get_device(), $divisors[$value{i} & 15], {name}.numel() >> 31)
        else:
            $value{i}, $key{i} = {name}, $plain[$type{i}]"""  # noqa: E501

_FUNCTION = """
def launch($grid, /, {parameters}*$extra, {options}**$options):
    $key = None
    try:{arguments}
        $key = ($overrides(), {keys})
        if $options or $extra:
            $key += (*$options.items(), $len($extra))
        $shortcut = $table.get($key)
        if $shortcut is not None:
            $start, $guards, $current_stream, $device = $shortcut
            for $name, $namespace, $value in $guards:
                if $namespace[$name] is not $value:
                    break
            else:
                if $callable($grid):
                    $grid = $grid({{{named}}})
                if $len($grid) == 1:
                    $x, $y, $z = $grid[0], 1, 1
                elif $len($grid) == 2:
                    $x, $y, $z = $grid[0], $grid[1], 1
                else:
                    $x, $y, $z = $grid
                if $x and $y and $z and $x | $y | $z > 0:  # `|` refuses floats
                    return $start($x, $y, $z, $current_stream($device), {values})
    except $Exception:
        pass
    return $general($grid, ({names}), $extra, {{{given_options}**$options}}, $key)
"""


def make_binder(
    kernel_name: str,
    parameters: Sequence[Parameter],
    table: dict[Any, Shortcut],
    general: Callable[..., Any],
) -> Callable[..., Any]:
    """The function `launch(grid, *args, **kwargs)`."""
    names = [parameter.name for parameter in parameters]
    runtime = [parameter for parameter in parameters if not parameter.is_constexpr]
    options = [name for name in COMMON_OPTIONS if name not in names]
    constants = [parameter.name for parameter in parameters if parameter.is_constexpr]
    constants += [name for name in COMMON_OPTIONS if name in names and name not in constants]
    # `os.environ.get` would cost as much as all the rest.
    variables: Any = getattr(os.environ, "_data", os.environ)
    encode = getattr(os.environ, "encodekey", str)
    keys = [f"$environment({encode(name)!r})" for name in settings.CODE_VARIABLES]
    keys += [f"$key{parameter.num}" for parameter in runtime] + options
    keys += [f"{name} if $type({name}) is $int else $constant({name})" for name in constants]
    text = _FUNCTION.format(
        parameters="".join(f"{each.name}=$defaults[{each.num}], " for each in parameters),
        options="".join(f"{name}=None, " for name in options),
        arguments="".join(_ARGUMENT.format(i=each.num, name=each.name) for each in runtime),
        keys=", ".join(keys),
        named=", ".join(f"{name!r}: {name}" for name in names),
        values=", ".join(f"$value{parameter.num}" for parameter in runtime),
        names="".join(f"{name}, " for name in names),
        given_options="".join(f"{name!r}: {name}, " for name in options),
    )
    helpers = {
        **{each.__name__: each for each in (type, int, len, callable, Exception)},
        "defaults": [each.default if each.has_default else MISSING for each in parameters],
        "plain": {each: each for each in PLAIN_TYPES},  # any other type ends the attempt
        "divisors": DIVISORS,
        "unusual": _unusual_integer,
        "constant": _constant,
        "torch_classes": torch_classes,
        "overrides": settings.overrides.get,
        "environment": variables.get,
        "table": table,
        "general": general,
    }
    scope: dict[str, Any] = {f"_tt_{name}": helper for name, helper in helpers.items()}
    exec(compile(text.replace("$", "_tt_"), "<binder>", "exec"), scope)
    scope["launch"].__qualname__ = kernel_name  # for Python's own errors
    return untraced(scope["launch"])  # type: ignore[no-any-return]


def _unusual_integer(value: int) -> Any:
    """Equal only for integers of one type and with the same facts."""
    if value == 1:
        return "one"
    divisor = DIVISORS[value & 15]
    return divisor if -(1 << 31) <= value < 1 << 31 else (divisor, value >> 63)


def _constant(value: Any) -> Any:
    """Equal only for constants that give the same code, which 1, True and 1.0 do not."""
    kind = type(value)
    if kind is bool or kind is str or value is None:
        return kind, value
    if kind is dtype:
        return kind, value.name
    return repr(value) if kind is float else constant_key(value)
