"""Parts of Triton's objects that libraries reach for, and that ours have no use for."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from tinytriton.compat.spelling import Specialisation


class LikeTritonsCompiledKernel:
    @functools.cached_property
    def src(self: Any) -> Any:
        return Specialisation(self.function, self.arguments)

    @functools.cached_property
    def packed_metadata(self: Any) -> tuple[int, int, int]:
        return self.options.num_warps, 1, self.metadata.shared

    def launch_metadata(self: Any, grid: Any, stream: Any, *args: Any) -> LazyDict:
        """What the launch hooks get."""
        found = LazyDict({"name": self.name, "function": self.function, "stream": stream})
        if describe := self.function.launch_metadata:
            named = dict(zip(self.function.arg_names, args, strict=False))
            found.add(lambda: describe(grid, self.metadata, named), ())
        return found

    def _init_handles(self: Any) -> None:
        """Code written for Triton calls this before it reads `n_regs`."""
        self.prepare("cuda")

    def _chosen_name(self: Any) -> str:
        """Its function's, unless `jit` was given a `repr`."""
        if getattr(self.function, "_repr", None) is None:
            return str(self.function.__name__)
        names, source = self.function.arg_names, self.src
        constants = {
            names[at]: value for (at, *inner), value in source.constants.items() if not inner
        }
        name = self.function.repr(SimpleNamespace(signature=source.signature, constants=constants))
        return re.sub(r"\W", "_", name.rpartition(".")[2])


class LazyDict:
    """A dictionary with entries that are computed only if it is read."""

    def __init__(self, data: dict[str, Any]) -> None:
        self.data = data
        self.extras: list[tuple[Callable[..., Any], tuple[Any, ...]]] = []

    def add(self, func: Callable[..., Any], args: tuple[Any, ...]) -> None:
        self.extras.append((func, args))

    def get(self) -> dict[str, Any]:
        while self.extras:
            func, args = self.extras.pop(0)
            self.data = self.data | func(*args)
        return self.data


class LikeTritonsJITFunction:
    @property
    def constexprs(self: Any) -> list[int]:
        return [parameter.num for parameter in self.params if parameter.is_constexpr]

    @property
    def device_caches(self) -> Any:
        return _DeviceCaches(self)

    def get_capture_scope(self: Any) -> dict[str, Any]:
        """Its globals, and the variables of the functions around it."""
        assigned = {name: self.closure[name] for name in self.closure.cells if name in self.closure}
        return self.__globals__ | assigned if assigned else self.__globals__  # type: ignore[no-any-return]

    def repr(self: Any, specialization: Any) -> str:
        """The name for a variant, given its `signature` and its `constants`."""
        return str(self._repr(specialization) if self._repr else self._fn_name)

    def is_gluon(self) -> bool:
        return False


class _DeviceCaches:
    """Triton's view of the variants. Per device it has five things, of which we have two.

    The first maps keys to variants. The last is a binder, which says what a call would compile for.
    """

    def __init__(self, function: Any) -> None:
        self._function = function

    def __getitem__(self, device: int) -> tuple[Any, ...]:
        variants = {kernel.hash: kernel for kernel in self._function.variants}
        return variants, {}, None, None, self._bind

    def clear(self) -> None:
        self._function.variants.clear()
        self._function.shortcuts.clear()

    def _bind(self, /, *args: Any, **kwargs: Any) -> tuple[dict[str, Any], list[Any], Any]:
        call = self._function.plan(*args, **kwargs)
        binding, bound = call.binding, dict(zip(self._function.arg_names, call.given, strict=True))
        return bound, [*binding.signature(), binding.facts, binding.constants], call.compile_options


class NoHook:
    """An autotuner's subclasses call its hooks without looking. We undo trials without them."""

    def __call__(self, *args: Any, **kwargs: Any) -> None:
        pass

    def __bool__(self) -> bool:
        return False
