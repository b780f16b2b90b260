"""Turns a jit function and the types of its arguments into tile IR."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from tinytriton.errors import CompilerBugError, KernelError
from tinytriton.frontend import statements
from tinytriton.frontend.function import KernelFunction
from tinytriton.frontend.reads import Reads
from tinytriton.frontend.signature import (
    Argument,
    ConstantArgument,
    RuntimeArgument,
    TupleArgument,
)
from tinytriton.ir.core import Block, Kernel, Value
from tinytriton.ir.types import Type
from tinytriton.language import dtypes
from tinytriton.language.blocks import tensor_descriptor
from tinytriton.language.constants import constexpr, unwrap
from tinytriton.language.conversion import constant
from tinytriton.language.readings import readings
from tinytriton.language.tiles import tensor
from tinytriton.language.tracing import StatementHook, Trace
from tinytriton.options import Options

__all__ = ["build_kernel"]


def build_kernel(
    function: KernelFunction,
    arguments: Mapping[str, Argument],
    options: Options,
    on_statement: StatementHook | None = None,
    reads: Reads | None = None,
) -> Kernel:
    """Unoptimised tile IR, with calls inlined. `arguments` has one entry per Python parameter.

    A debugger's `on_statement` gets the builder and the variables before each statement.
    `reads` records all else that the result depends on.
    """
    reads, failures = reads or Reads(), list[tuple[Trace, KernelError]]()
    with reads.recording(options, statements.call):
        for reading in readings(options.language):
            if any(reading & old.asked == old.reading & old.asked for old, _ in failures):
                continue  # it would fail in the same way
            trace = Trace(Block(), options, statements.call)
            trace.reading, trace.on_statement = reading, on_statement
            try:
                return _trace(trace, function, arguments)
            except KernelError as error:
                failures.append((trace, error))
                if error.kind == "resource":
                    break
    raise _likeliest(failures).with_traceback(None) from None


def _likeliest(failures: list[tuple[Trace, KernelError]]) -> KernelError:
    """The first complaint about the place that the most successful reading reached."""
    _, furthest = max(failures, key=lambda failure: failure[0].size)
    return next(error for _, error in failures if error.location == furthest.location)


def _trace(trace: Trace, function: KernelFunction, arguments: Mapping[str, Argument]) -> Kernel:
    body, source, divisors = trace.block, function.source, list[int]()
    try:
        with trace.active():
            trace.location = header = source.locate(source.tree, None)
            values = {
                name: _declare(name, arguments[name], body, divisors) for name in function.arg_names
            }
            trace.location = None
            statements.inline(function, values)
            trace.location = header
            trace.op("yield")
    except KernelError as error:
        error.location = error.location or trace.location
        raise
    except RecursionError:
        message, hint = "expressions, blocks and calls nest too deeply", "name intermediate values"
        raise KernelError(
            "compile", "resource", message, trace.location, "limits.nesting", hint
        ) from None
    except Exception as cause:
        message = f"{trace.location}: the front end failed on this line: {cause!r}"
        raise CompilerBugError(message) from cause
    return Kernel(function.__name__, body, tuple(divisors))


def _declare(name: str, argument: Argument, body: Block, divisors: list[int]) -> Any:
    """Adds the argument's parameters to `body`, and gives its value in the kernel."""

    def declare_all(prefix: str, items: tuple[Argument, ...]) -> tuple[Any, ...]:
        return tuple(_declare(f"{prefix}.{i}", x, body, divisors) for i, x in enumerate(items))

    if isinstance(argument, ConstantArgument):
        return unwrap(constexpr(argument.value))
    if isinstance(argument, TupleArgument):
        items = declare_all(name, argument.items)
        return argument.named(*items) if argument.named else items
    if not isinstance(argument, RuntimeArgument):
        base = _declare(name, argument.base, body, divisors)
        shape = declare_all(f"{name}.shape", argument.shape)
        strides = declare_all(f"{name}.strides", argument.strides)
        made = tensor_descriptor(base, shape, strides, argument.block_shape, argument.padding)
        made.rounds_to_tf32 = argument.rounds_to_tf32
        return made
    body.args.append(Value(Type(argument.element), name=name))
    divisors.append(argument.divisor)
    type = dtypes.from_element(argument.element)
    if isinstance(type, dtypes.pointer_type) and argument.read_only:
        type = dtypes.pointer_type(type.element_ty, const=True)
    if not argument.is_one:
        return tensor(body.args[-1], type)
    one = constant(1, type)
    one.handle.name = name
    return one
