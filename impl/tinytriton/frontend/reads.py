"""Records what tracing reads from the Python around a kernel.

Tracing gives the same tile IR again for as long as each read gives the same answer, so a launch
checks the reads and not the source. A read is kept in one of two ways:

- a *guard*: a global, or an attribute of a definition, is still the very same thing;
- a *step*: a call, which is made again on the new launch's objects, gives an equal result.

`keys.py` says what definitions and objects are. If tracing does something that neither can
express, the reads are not `certain`, and every launch traces again.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Hashable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from types import FunctionType
from typing import Any, NamedTuple

from tinytriton.frontend.function import MISSING, KernelFunction
from tinytriton.frontend.keys import is_definition, is_value, key_of, place_of, within
from tinytriton.frontend.purity import Guard, guards_of_call, is_library
from tinytriton.ir.core import Block
from tinytriton.language import tracing
from tinytriton.language.constants import constexpr, constexpr_function, like
from tinytriton.language.tiles import Composite
from tinytriton.options import Options

# Each gives our counterpart of another package's definition, and returns anything else as it is.
translators: list[Callable[[Any], Any]] = []


@dataclass(frozen=True, slots=True)
class _Place:
    """Stands for an object, by the order in which tracing met them."""

    number: int


class _Step(NamedTuple):
    call: tuple[Any, ...]  # the function, then its arguments, with places for objects
    keywords: tuple[str, ...]  # the names of the last arguments
    result: Hashable


class Reads:
    """The reads of one trace. It keeps none of the objects that were passed as constants."""

    def __init__(self, constants: tuple[Any, ...] = ()) -> None:
        self._objects: list[Any] = []
        self.key = key_of(constants, self._objects)
        self.takes_objects = bool(self._objects)
        self.certain = True
        self._guards: dict[tuple[int, str], Guard] = {}
        self._steps: dict[Hashable, _Step] = {}

    @property
    def guards(self) -> list[Guard]:
        return list(self._guards.values())

    @property
    def has_steps(self) -> bool:
        return self.takes_objects or bool(self._steps)

    def hold(self, objects: list[Any]) -> bool:
        """Whether a trace would be the same now, given constants of this key with these objects."""
        try:
            return self.certain and all(map(Guard.holds, self.guards)) and self.replay(objects)
        except Exception:  # tracing will meet it too, and explain
            return False

    def replay(self, objects: list[Any]) -> bool:
        """Whether each step gives what it gave. It may raise anything."""
        if not self._steps:
            return True
        objects, scratch = [*objects], tracing.Trace(Block(), *self._setting)
        with scratch.active():
            for call, keywords, result in self._steps.values():
                function, *args = [_filled(each, objects) for each in call]
                named = {name: args.pop() for name in reversed(keywords)}
                if key_of(function(*args, **dict(reversed(named.items()))), objects) != result:
                    return False
        return not scratch.block.ops

    @contextlib.contextmanager
    def recording(self, options: Options, call: Callable[..., Any]) -> Iterator[None]:
        self._setting = options, call
        token = _RECORDING.set(self)
        try:
            yield
        finally:
            _RECORDING.reset(token)
            self._objects = []

    def inline(self, function: KernelFunction) -> None:
        self._guard(Guard.of(function, "source"), follow=False)

    def outside(self, fn: FunctionType, name: str) -> Any:
        """The global or enclosing variable that `fn` means by `name`, or MISSING."""
        return self._guard(Guard.of_global(fn, name))

    def attribute(self, owner: Any, name: str) -> Any:
        """`owner.name`, or MISSING."""
        if is_value(owner):
            return getattr(owner, name, MISSING)
        if is_definition(owner):
            guard = Guard(owner, name, getattr(owner, name, MISSING))
            if guard.holds():  # and is not made anew each time
                return self._guard(guard)
        elif isinstance(owner, tuple | Composite) and not is_library(type(owner)):
            if name in (owner._fields if isinstance(owner, tuple) else vars(owner)):  # type: ignore[attr-defined]
                return getattr(owner, name)
            member = self.attribute(type(owner), name)
            if isinstance(member, property):
                return self.call(member.fget, owner)
            if isinstance(member, KernelFunction | constexpr_function | FunctionType | constexpr):
                return getattr(owner, name)
        elif not self._has_objects(owner):
            return getattr(owner, name, MISSING)  # the language's own
        return self._step(getattr, (owner, name, MISSING))

    def call(self, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        """Lets Python compute something from constants."""
        arguments = *args, *kwargs.values()
        if is_library(function) and all(map(is_value, arguments)):
            return function(*args, **kwargs)
        if not self._has_objects((function, arguments)):
            guards = guards_of_call(function, arguments)
            if guards is not None:
                for guard in guards:
                    self._guard(guard, follow=False)
                return function(*args, **kwargs)
        return self._step(function, arguments, tuple(kwargs))

    def lose_sight_of(self, constant: Any) -> None:
        """It goes to code that will read from it unrecorded."""
        if self._has_objects(constant):
            self.certain = False

    def follow(self, constant: Any) -> None:
        """It will be the very same next time, but what it holds may change."""
        if isinstance(constant, constexpr):
            self._guard(Guard.of(constant, "value"))
        elif isinstance(constant, tuple):
            for item in constant:
                self.follow(item)
        elif isinstance(constant, constexpr_function) and is_definition(constant.fn):
            return
        elif not (is_value(constant) or is_definition(constant)):
            step = _Step((lambda: constant,), (), key_of(constant, self._objects))
            self._steps.setdefault(id(constant), step)

    def _guard(self, guard: Guard, follow: bool = True) -> Any:
        if self._guards.setdefault((id(guard.owner), guard.name), guard).value is not guard.value:
            self.certain = False  # tracing itself changed it
        value = guard.value
        for translate in translators:
            value = translate(value)
        if follow:
            self.follow(value)
        return value

    def _step(
        self, function: Any, arguments: tuple[Any, ...], keywords: tuple[str, ...] = ()
    ) -> Any:
        call = tuple(map(self._with_places, (function, *arguments)))
        # What the call is given may be the language's own objects, which have no place.
        given = key_of((function, arguments), known := [*self._objects])
        strangers = tuple(map(id, known[len(self._objects) :]))
        ops = tracing.current().block.ops
        count, positional = len(ops), len(arguments) - len(keywords)
        named = dict(zip(keywords, arguments[positional:], strict=True))
        result = function(*arguments[:positional], **named)
        if len(ops) != count:  # it builds IR, which only a trace can compare
            self.certain = False
        step = _Step(call, keywords, key_of(result, self._objects))
        self._steps.setdefault((given, strangers, keywords, step.result), step)
        return result

    def _has_objects(self, constant: Any) -> bool:
        return bool(self._objects) and any(
            place_of(each, self._objects) is not None for each in within(constant)
        )

    def _with_places(self, constant: Any) -> Any:
        if (place := place_of(constant, self._objects)) is not None:
            return _Place(place)
        if isinstance(constant, tuple):
            return like(constant, map(self._with_places, constant))
        self.lose_sight_of(constant)
        return constant


def _filled(template: Any, objects: list[Any]) -> Any:
    if type(template) is _Place:
        return objects[template.number]
    if isinstance(template, tuple):
        return like(template, [_filled(item, objects) for item in template])
    return template


_RECORDING: ContextVar[Reads] = ContextVar("reads")
recorder: Callable[[], Reads] = _RECORDING.get
