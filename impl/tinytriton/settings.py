"""Which backend runs kernels, and how: from the environment, or from `configure`."""

from __future__ import annotations

import contextlib
import difflib
import functools
import os
from collections.abc import Collection, Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tinytriton.options import DEFAULT_TARGETS, OPTIMISATIONS

__all__ = ["BACKENDS", "CHECKS", "Settings", "SettingsError", "configure", "current"]

BACKENDS = ("interpreter", "simulator", "cuda")
CHECKS = ("races", "masked", "hints", "nan", "claims")

# The variables that decide which code a launch on the GPU runs.
CODE_VARIABLES = (
    *("TINYTRITON_BACKEND", "TINYTRITON_ARCH", "TINYTRITON_DISABLE"),
    *("TRITON_INTERPRET", "TRITON_DEBUG"),
)
_VARIABLES = (
    *CODE_VARIABLES,
    *("TINYTRITON_CACHE_DIR", "TINYTRITON_CHECKS", "XDG_CACHE_HOME"),
    *("TRITON_KERNEL_DUMP", "TRITON_DUMP_DIR", "TINYTRITON_PRINT_COMPILES"),
)


class SettingsError(ValueError):
    """A variable, or an argument of `configure`, has a value that means nothing."""


@dataclass(frozen=True)
class Settings:
    backend: str | None  # None follows the arrays
    arch: str | None  # None follows the GPU
    disable: frozenset[str]
    cache_dir: Path
    checks: frozenset[str]
    stop_after: str | None
    debug: bool
    dump_dir: Path | None
    print_compiles: bool


@dataclass(frozen=True, eq=False)
class _Overrides:
    """What the enclosing `configure` blocks set. Interned, as every launch hashes it."""

    items: tuple[tuple[str, Any], ...] = ()


_intern = functools.lru_cache(maxsize=1024)(_Overrides)
overrides: ContextVar[_Overrides] = ContextVar("tinytriton_settings", default=_intern(()))  # noqa: B039


@contextlib.contextmanager
def configure(
    *,
    backend: str | None = None,
    arch: str | None = None,
    disable: str | Iterable[str] | None = None,
    cache_dir: str | os.PathLike[str] | None = None,
    checks: str | Iterable[str] | None = None,
    stop_after: str | None = None,
) -> Iterator[None]:
    """Override the environment inside a `with` block, for this thread alone."""
    items = dict(overrides.get().items)
    if backend is not None:
        items["backend"] = _one_of(backend, BACKENDS, "backend")
    if arch is not None:
        items["arch"] = _one_of(arch, DEFAULT_TARGETS, "arch")
    if disable is not None:
        items["disable"] = _some_of(disable, OPTIMISATIONS, "disable")
    if cache_dir is not None:
        items["cache_dir"] = _folder(cache_dir)
    if checks is not None:
        items["checks"] = _some_of(checks, CHECKS, "checks")
    if stop_after is not None:
        from tinytriton.pipeline import TILE_PASS_NAMES

        items["stop_after"] = _one_of(stop_after, TILE_PASS_NAMES, "stop_after")
    token = overrides.set(_intern(tuple(sorted(items.items()))))
    try:
        yield
    finally:
        overrides.reset(token)


def current() -> Settings:
    """The settings of this thread, now."""
    return _resolve(overrides.get(), tuple(map(os.environ.get, _VARIABLES)))


def is_on(value: str | None) -> bool:
    """Whether a variable that is a switch says yes."""
    return (value or "").strip().lower() in ("1", "true", "yes", "on", "y")


@functools.lru_cache(maxsize=256)
def _resolve(overridden: _Overrides, values: tuple[str | None, ...]) -> Settings:
    env = {name: (value or "").strip() for name, value in zip(_VARIABLES, values, strict=True)}

    def one(name: str, allowed: Collection[str]) -> str | None:
        return _one_of(env[name], allowed, name) if env[name] else None

    interpret = "interpreter" if is_on(env["TRITON_INTERPRET"]) else None
    cache_dir = env["TINYTRITON_CACHE_DIR"] or f"{env['XDG_CACHE_HOME'] or '~/.cache'}/tinytriton"
    dump_dir = env["TRITON_DUMP_DIR"] or "~/.triton/dump"
    fields: dict[str, Any] = {
        "backend": one("TINYTRITON_BACKEND", BACKENDS) or interpret,
        "arch": one("TINYTRITON_ARCH", DEFAULT_TARGETS),
        "disable": _some_of(env["TINYTRITON_DISABLE"], OPTIMISATIONS, "TINYTRITON_DISABLE"),
        "cache_dir": _folder(cache_dir),
        "checks": _some_of(env["TINYTRITON_CHECKS"], CHECKS, "TINYTRITON_CHECKS"),
        "stop_after": None,
        "debug": is_on(env["TRITON_DEBUG"]),
        "dump_dir": _folder(dump_dir) if is_on(env["TRITON_KERNEL_DUMP"]) else None,
        "print_compiles": is_on(env["TINYTRITON_PRINT_COMPILES"]),
    }
    return Settings(**(fields | dict(overridden.items)))


def _folder(path: str | os.PathLike[str]) -> Path:
    return Path(os.path.abspath(os.path.expanduser(path)))


def _one_of(value: str, allowed: Collection[str], setting: str) -> str:
    name = str(value).strip().lower()
    if name in allowed:
        return name
    close = difflib.get_close_matches(name, allowed, 1)
    advice = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(allowed)}"
    raise SettingsError(f"{setting} cannot be {value!r}: {advice}")


def _some_of(value: str | Iterable[str], allowed: Collection[str], setting: str) -> frozenset[str]:
    words = value.replace(",", " ").split() if isinstance(value, str) else value
    names = frozenset(_one_of(word, (*allowed, "all"), setting) for word in words)
    return frozenset(allowed) if "all" in names else names
