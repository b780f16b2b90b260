"""Launches one compiled variant as it is, whatever its function would choose or read by now."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from tinytriton.compat.dynamo import untraced
from tinytriton.frontend.reads import Reads
from tinytriton.frontend.signature import (
    Argument,
    ConstantArgument,
    DescriptorArgument,
    RuntimeArgument,
    TupleArgument,
)
from tinytriton.ir.types import Pointer
from tinytriton.language.dtypes import from_element
from tinytriton.options import Options
from tinytriton.runtime import events, launch
from tinytriton.runtime.arguments import Binding, Parameter, with_facts
from tinytriton.runtime.arrays import Array
from tinytriton.runtime.binder import Binder, Caller
from tinytriton.runtime.compiled import CompiledKernel
from tinytriton.runtime.cuda.device import current_device, current_stream, ordinal_of, torch_cuda
from tinytriton.runtime.errors import launch_error
from tinytriton.runtime.preconditions import Grid
from tinytriton.runtime.specialisation import IS_ONE, NOTHING, divisor_of
from tinytriton.runtime.tensor_descriptor import TensorDescriptor
from tinytriton.runtime.variants import Variant


class Relauncher(launch.Plannable):
    """A function whose parameters are those of a variant's code, with their types fixed.

    So it has the warm paths of any other. `start` takes the arguments of the original function.
    With a value for each parameter, `(shortcuts.repeater or bind)(grid, stream, *values)` will do.
    """

    def __init__(self, kernel: CompiledKernel, caller: Caller = Caller.OF_VARIANT) -> None:
        original: Any = kernel.function
        vars(self).update(vars(original))
        self._kernel, self._original = kernel, original
        leaves = [leaf for name, each in kernel.arguments.items() for leaf in _leaves(name, each)]
        self.arg_names = [name for name, _ in leaves]
        self.params = [
            Parameter(at, name, annotation=str(from_element(each.element)), element=each.element)
            for at, (name, each) in enumerate(leaves)
        ]
        self.variants = _OneVariant(kernel, [each for _, each in leaves])  # type: ignore[assignment]
        self.pre_run_hooks, self.shortcuts = [], events.WarmTable()
        self.bind = Binder(kernel.name, self.params, self.shortcuts, self._launch, caller).bind
        given = list(kernel.arguments.values())
        self._varying = [n for n, x in kernel.arguments.items() if type(x) is not ConstantArgument]
        varying = [kernel.arguments[name] for name in self._varying]
        self._pickers = {len(each): _picker(each) for each in (varying, given)}
        self._siblings: dict[str, Relauncher] = {}

    @untraced
    def start(self, grid: Any, stream: Any, args: Sequence[Any]) -> Any:
        """The constants among `args` are ignored, and may all be left out."""
        if len(args) not in self._pickers:
            names = self._original.arg_names
            message = f"{self.__name__} takes {len(names)} arguments, and got {len(args)}"
            raise launch_error(message, "arg.binding", f"it takes {', '.join(names)}")
        try:
            values = self._pickers[len(args)](args)
        except _ReadsOtherwise:
            return self._sibling(args).start(grid, stream, args)
        return (self.shortcuts.repeater or self.bind)(grid, stream, *values)

    def run_verified(self, call: launch.Call, grid: Grid) -> CompiledKernel:
        return self._original.run_verified(call, grid)  # type: ignore[no-any-return]

    def _sibling(self, args: Sequence[Any]) -> Relauncher:
        """For descriptors that pad or round otherwise. A declared type does not say how."""
        kernel = self._kernel
        names = self._varying if len(args) == len(self._varying) else kernel.arguments
        given = zip(names, args, strict=True)
        changed = {name: _as_given(kernel.arguments[name], value) for name, value in given}
        if (key := str([changed[name] for name in self._varying])) not in self._siblings:
            arguments, reason = (
                {**kernel.arguments, **changed},
                "a descriptor pads or rounds otherwise",
            )
            other = CompiledKernel(kernel.function, arguments, kernel.options, reason=reason)
            other.launch_options = kernel.launch_options
            self._siblings[key] = Relauncher(other)
        return self._siblings[key]

    def _launch(self, grid: Any, given: Sequence[Any], extra: Any, options: Any, key: Any) -> Any:
        if options["stream"] in (None, _current_stream()):
            options = {}
        options = {**self._kernel.launch_options, **options}
        placed = [_placed(*each) for each in zip(self.params, given, strict=True)]
        is_plain = all(map(operator.is_, placed, given))
        return launch.launch(self, grid, placed, extra, options, key if is_plain else None)


class _OneVariant:
    """Stands for `Variants`. A launch that breaks a promise of the variant gets one without it."""

    def __init__(self, kernel: CompiledKernel, leaves: Sequence[RuntimeArgument]) -> None:
        self._kernel, self._leaves = kernel, leaves
        self._facts = tuple(IS_ONE if x.is_one else divisor_of(x.divisor) for x in leaves)
        self._known = {(self._facts, kernel.options.target): kernel}

    def find(self, binding: Binding, options: Options) -> Variant:
        for name, leaf, value in zip(binding.names, self._leaves, binding.values, strict=True):
            if type(value) is Array and not isinstance(leaf.element, Pointer):
                message = f"`{name}` was compiled as {from_element(leaf.element)}, not as an array"
                raise launch_error(message, "arg.annotation", "pass a number")
        facts = tuple(map(_kept, self._facts, binding.numbers()))
        if (facts, options.target) not in self._known:
            first, remaining = self._kernel, iter(facts)
            arguments = {name: with_facts(x, remaining) for name, x in first.arguments.items()}
            retargeted = replace(first.options, target=options.target)
            reason = "a launch lacks the alignment, the values or the GPU that it was compiled for"
            other = CompiledKernel(first.function, arguments, retargeted, reason=reason)
            self._known[facts, options.target] = other
        return Variant(self._known[facts, options.target], Reads())


class _ReadsOtherwise(Exception):
    pass


class _GpuAddress:
    dtype = None  # the parameter has it

    def __init__(self, address: int) -> None:
        self.data_ptr = lambda: address


def _placed(parameter: Parameter, value: Any) -> Any:
    """A pointer may be given as an address, or as None for null."""
    if not isinstance(parameter.element, Pointer) or not isinstance(value, int | None):
        return value
    return _GpuAddress(value) if value and ordinal_of(value) is not None else value or 0


def _kept(fact: int, number: Any) -> int:
    holds = number == 1 if fact == IS_ONE else number % fact == 0
    return fact if holds else NOTHING


def _current_stream() -> int:
    return current_stream(current_device()) if torch_cuda() else 0


def _parts(argument: Argument) -> Sequence[Argument]:
    match argument:
        case TupleArgument(items):
            return items
        case DescriptorArgument(base, shape, strides):
            return base, *shape, *strides
    return ()


def _as_given(argument: Argument, value: Any) -> Argument:
    if isinstance(argument, DescriptorArgument) and isinstance(value, TensorDescriptor):
        return replace(argument, padding=value.padding, rounds_to_tf32=value.round_f32_to_tf32)
    if isinstance(argument, TupleArgument) and len(value) == len(argument.items):
        return replace(argument, items=tuple(map(_as_given, argument.items, value)))
    return argument


def _leaves(name: str, argument: Argument) -> Iterator[tuple[str, RuntimeArgument]]:
    if isinstance(argument, RuntimeArgument):
        yield name, argument
    for at, part in enumerate(_parts(argument)):
        yield from _leaves(f"{name}__{at}", part)


def _picker(arguments: Sequence[Argument]) -> Callable[[Sequence[Any]], Sequence[Any]]:
    """From a value for each of these arguments to one for each parameter of the code."""
    places = [at for at, each in enumerate(arguments) if isinstance(each, RuntimeArgument)]
    if len(places) > 1 and not any(map(_parts, arguments)):
        return operator.itemgetter(*places)
    return lambda values: list(_flattened(arguments, values))


def _flattened(arguments: Sequence[Argument], values: Any) -> Iterator[Any]:
    if not isinstance(values, tuple | list) or len(values) != len(arguments):
        message = f"the kernel was compiled for {len(arguments)} items where it got {values!r}"
        raise launch_error(message, "arg.binding")
    for argument, value in zip(arguments, values, strict=True):
        if isinstance(argument, RuntimeArgument):
            yield value
        elif isinstance(argument, DescriptorArgument) and isinstance(value, TensorDescriptor):
            if tuple(value.block_shape) != argument.block_shape:
                shapes = f"{list(argument.block_shape)}, not {list(value.block_shape)}"
                raise launch_error(f"the kernel was compiled for blocks of {shapes}", "arg.binding")
            if (value.padding, value.round_f32_to_tf32) != (
                argument.padding,
                argument.rounds_to_tf32,
            ):
                raise _ReadsOtherwise
            yield from _flattened(_parts(argument), (value.base, *value.shape, *value.strides))
        elif not isinstance(argument, ConstantArgument):
            yield from _flattened(_parts(argument), value)
