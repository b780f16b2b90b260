"""Calls to anything but a jit function, and attributes."""

from __future__ import annotations

import builtins
import enum
import functools
import inspect
from collections.abc import Callable
from types import FunctionType, MethodType, ModuleType
from typing import Any

from tinytriton.errors import KernelError
from tinytriton.frontend.frames import suggest
from tinytriton.frontend.function import MISSING, KernelFunction
from tinytriton.frontend.purity import is_library
from tinytriton.frontend.reads import recorder
from tinytriton.language import dtypes, loops
from tinytriton.language.blocks import tensor_descriptor
from tinytriton.language.checks import as_flag, as_int, describe, known
from tinytriton.language.constants import PropagateNan, constexpr, constexpr_function, unwrap
from tinytriton.language.math import maximum, minimum
from tinytriton.language.programs import device_print
from tinytriton.language.tiles import Composite, tensor, tensors_in
from tinytriton.language.tracing import error

_PACKAGE = __name__.partition(".")[0]
_LANGUAGE = f"{_PACKAGE}.language"
_ON_CONSTANTS = {f"{_LANGUAGE}.{name}" for name in ("constants", "dtypes", "structures")}
_HOST_LIBRARIES = {"numpy": "NumPy", "torch": "PyTorch", "scipy": "SciPy", "cupy": "CuPy"}
_PURE_MODULES = ("math", "copy", "_operator", _PACKAGE)
_INSTEAD = {
    "abs": "use tl.abs",
    "sum": "use tl.sum",
    "round": "use tl.extra.libdevice.rint",
    "pow": "use tl.extra.libdevice.pow",
}

# Methods that NumPy's and PyTorch's arrays have, and tensors lack.
_METHODS_INSTEAD = {
    **dict.fromkeys(
        ("astype", "float", "half", "double", "long", "int"), "use .to(tl.float32) or the like"
    ),
    **dict.fromkeys(
        ("size", "stride", "strides"), "pass an array's sizes and strides as arguments"
    ),
    "unsqueeze": "x[:, None] adds an axis, as does tl.unsqueeze",
    "transpose": "use tl.trans or tl.permute",
    "mean": "divide tl.sum by the count",
}


def at_compile_time(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Any:
    """Lets Python evaluate something, and turns its exceptions into the kernel's errors."""
    try:
        return unwrap(recorder().call(function, *args, **kwargs))
    except (KernelError, RecursionError, MemoryError):
        raise
    except Exception as cause:
        message = f"{type(cause).__name__} at compile time: {cause}"
        if isinstance(cause, AssertionError):
            raise error("assert", message, "assert.static") from None
        kind = "type" if isinstance(cause, TypeError) else "value"
        raise error(kind, message, "const.evaluate") from None  # type: ignore[arg-type]


def _extreme(on_constants: Any, on_tensors: Any) -> Callable[..., Any]:
    def choose(*values: Any, propagate_nan: Any = PropagateNan.NONE) -> Any:
        values = values[0] if len(values) == 1 and isinstance(values[0], tuple) else values
        if not tensors_in(values):
            return at_compile_time(on_constants, values)
        if len(values) == 1:
            name = on_constants.__name__
            raise error(
                "argument", f"{name} compares two values", "const.builtins", f"use tl.{name}"
            )
        return functools.reduce(lambda a, b: on_tensors(a, b, propagate_nan), values)

    return choose


def _of_constant(convert: type, instead: str) -> Callable[..., Any]:
    def function(value: Any, /) -> Any:
        if isinstance(value, tensor):
            message = f"{convert.__name__}() takes a constant, but got a runtime {value}"
            raise error("type", message, "const.builtins", f"cast with .to(tl.{instead})")
        return at_compile_time(convert, value)

    return function


def _isinstance(value: Any, classes: Any, /) -> Any:
    options = classes if isinstance(classes, tuple) else (classes,)
    if any(each is constexpr for each in options) and not tensors_in(value):
        return True
    return at_compile_time(isinstance, value, tuple(tuple if c is list else c for c in options))


def _getattr(value: Any, name: Any, default: Any = MISSING, /) -> Any:
    name = at_compile_time(str, known(name, "the name of an attribute"))
    return attribute(value, name) if default is MISSING or _hasattr(value, name) else default


def _hasattr(value: Any, name: Any, /) -> bool:
    return recorder().attribute(value, at_compile_time(str, name)) is not MISSING


def _print(*args: Any, **kwargs: Any) -> None:
    recorder().lose_sight_of((*args, *kwargs.values()))
    _call_builtin(device_print, "print", list(args), kwargs)


def _make_slice(start: Any, stop: Any, step: Any = None, /) -> slice:
    recorder().lose_sight_of((start, stop, step))
    return slice(start, stop, step)


def _len(value: Any, /) -> Any:
    if isinstance(value, tensor):
        raise error("type", f"a {value} has no len", "const.builtins", "use x.shape[0]")
    return at_compile_time(len, value)


def _tuple(items: Any = (), /) -> tuple[Any, ...]:
    return tuple(loops.items_of(items))


def _enumerate(items: Any, start: Any = 0) -> tuple[Any, ...]:
    return tuple(enumerate(loops.items_of(items), as_int(start, "the start of enumerate")))


def _zip(*rows: Any, strict: Any = False) -> Any:
    items = [loops.items_of(row) for row in rows]
    if as_flag(strict, "strict") and len(set(map(len, items))) > 1:
        lengths = ", ".join(str(len(row)) for row in items)
        raise error("value", f"zip needs equal lengths, but got {lengths}", "tuple.comprehension")
    return tuple(zip(*items, strict=False))


def _range(start: Any, stop: Any = None, step: Any = None, /) -> loops.range:
    return loops.range(start, stop, step)


_BUILTINS: dict[Any, Callable[..., Any]] = {
    range: _range,
    len: _len,
    min: _extreme(min, minimum),
    max: _extreme(max, maximum),
    int: _of_constant(int, "int32"),
    float: _of_constant(float, "float32"),
    bool: _of_constant(bool, "int1"),
    list: _tuple,
    tuple: _tuple,
    enumerate: _enumerate,
    zip: _zip,
    reversed: lambda items, /: _tuple(items)[::-1],
    slice: _make_slice,
    isinstance: _isinstance,
    getattr: _getattr,
    hasattr: _hasattr,
    print: _print,
}


def call_python(function: Any, args: list[Any], kwargs: dict[str, Any]) -> Any:
    if not callable(function):
        raise error("type", f"{describe(function)} cannot be called", "call.values")
    module = getattr(function, "__module__", None) or ""
    name = getattr(function, "__name__", type(function).__name__)
    if function is tensor or function is tensor_descriptor:
        hint = "use tl.full, tl.arange or tl.load, or tl.make_tensor_descriptor"
        raise error("type", f"tl.{name} is a class, and makes no values", "call.values", hint)
    is_users = isinstance(function, constexpr_function) or hasattr(function, "__triton_builtin__")
    if module.startswith(_LANGUAGE) and type(function) is FunctionType:
        is_users = is_users or not is_library(function)  # a wrapper that has taken its name
    if is_users or module in _ON_CONSTANTS:
        return at_compile_time(function, *args, **kwargs)
    if module.startswith(_LANGUAGE):
        recorder().lose_sight_of((*args, *kwargs.values()))
        return _call_builtin(function, name, args, kwargs)
    if vars(builtins).get(name) is function:
        if function in _BUILTINS:
            return _call_builtin(_BUILTINS[function], name, args, kwargs)
        message = f"Python's {name} is not available in a kernel"
        raise error("name", message, "const.builtins", _INSTEAD.get(name))
    package = (module or type(function).__module__).partition(".")[0]
    if package in _HOST_LIBRARIES:
        message = f"{name} is {_HOST_LIBRARIES[package]}'s, and cannot run in a kernel"
        raise error("unsupported", message, "errors.host-call", _counterpart(name))
    is_record = isinstance(function, type) and issubclass(function, tuple | enum.Enum | Composite)
    is_method = isinstance(getattr(function, "__self__", None), str | tuple | dict | int | float)
    if not (is_record or is_method or package in _PURE_MODULES):
        message = f"{name} is a plain Python function, and cannot run in a kernel"
        hint = (
            "decorate it with @triton.jit, or with @triton.constexpr_function if it takes constants"
        )
        raise error("unsupported", message, "errors.host-call", hint)
    if package == "math" and (runtime := tensors_in(tuple(args))):
        message = f"math.{name} takes constants, but got a runtime {runtime[0]}"
        raise error("type", message, "errors.host-call", _counterpart(name))
    return at_compile_time(function, *args, **kwargs)


def _counterpart(name: str) -> str:
    from tinytriton import language
    from tinytriton.language.extra import libdevice

    if hasattr(language, name):
        return f"use tl.{name}"
    if hasattr(libdevice, name):
        return f"use tl.extra.libdevice.{name}"
    return "use the functions of triton.language, or compute it on the host and pass it in"


def _call_builtin(function: Any, name: str, args: list[Any], kwargs: dict[str, Any]) -> Any:
    try:
        return function(*args, **kwargs)
    except TypeError:
        bind(inspect.signature(function), name, args, kwargs)
        raise


def bind(
    signature: inspect.Signature, name: str, args: Any, kwargs: dict[str, Any]
) -> inspect.BoundArguments:
    try:
        return signature.bind(*args, **kwargs)
    except TypeError as cause:
        message, hint = f"{name}: {cause}", f"its parameters are {', '.join(signature.parameters)}"
        for keyword in kwargs.keys() - signature.parameters.keys():
            message = f"{name} has no parameter {keyword}"
            hint = suggest(keyword, signature.parameters) or hint
        raise error("argument", message, "call.arguments", hint) from None


def attribute(value: Any, name: str) -> Any:
    is_hidden = name.startswith("__") and name != "__name__"
    found = MISSING if is_hidden else recorder().attribute(value, name)
    if found is MISSING:
        return _missing_attribute(value, name)
    if isinstance(found, KernelFunction) and _is_method(found, value, name):
        return MethodType(found, value)  # type: ignore[arg-type]
    return unwrap(found) if isinstance(found, constexpr | list) else found


def _is_method(function: KernelFunction, value: Any, name: str) -> bool:
    """Whether `value.name` came from its class, and not by way of `staticmethod`."""
    return inspect.getattr_static(type(value), name, None) is function


def _type_of(value: Any) -> dtypes.dtype:
    if isinstance(value, tuple):
        return dtypes.tuple_type(map(_type_of, value), getattr(value, "_fields", None))
    return value.type if isinstance(value, tensor) else dtypes.constexpr_type(value)


def _missing_attribute(value: Any, name: str) -> Any:
    # Triton wraps constants and tuples in objects that have these attributes.
    if not isinstance(value, tensor | ModuleType):
        if name == "value" or (name == "values" and isinstance(value, tuple)):
            return value
        if name == "type":
            recorder().lose_sight_of(value)
            return _type_of(value)
    owner, hint = describe(value), suggest(name, dir(value))
    if isinstance(value, ModuleType):
        owner = value.__name__.replace(_LANGUAGE, "tl").replace(_PACKAGE, "triton")
        hint = suggest(name, dir(value), f"{owner}.")
        if owner in ("tl", "tl.math") and (other := _counterpart(name)).endswith(f".{name}"):
            hint = other
    elif isinstance(value, tensor):
        hint = _METHODS_INSTEAD.get(name, hint)
    elif value is None:
        hint = "test for it first, with `if x is not None:`"
    elif isinstance(value, int | float) and hasattr(tensor, name):
        owner, hint = f"the constant {owner}", "tl.cast(x, dtype) makes a tensor of a constant"
    raise error("name", f"{owner} has no attribute {name}", "name.undefined", hint)
