"""Which backend runs kernels, and how: from the environment, or from `configure`."""

from __future__ import annotations

import contextlib
import difflib
import functools
import os
import re
import warnings
from collections.abc import Collection, Iterable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tinytriton.options import (
    CPUS,
    DEFAULT_TARGETS,
    DOT_PRECISIONS,
    EVERY_OPTIMISATION,
    LANGUAGES,
    Library,
    is_on,
)
from tinytriton.targets import arch_of

__all__ = ["BACKENDS", "CHECKS", "Settings", "SettingsError", "configure", "current"]

BACKENDS = ("interpreter", "simulator", "cuda", "cpu")
CHECKS = ("races", "masked", "hints", "nan", "claims")

# The variables that decide which code a launch runs.
CODE_VARIABLES = (
    *("TINYTRITON_BACKEND", "TINYTRITON_ARCH", "TINYTRITON_DISABLE", "TINYTRITON_VERIFY"),
    *("TRITON_INTERPRET", "TRITON_DEBUG", "TRITON_F32_DEFAULT", "TRITON_DEFAULT_FP_FUSION"),
    *("TRITON_OVERRIDE_ARCH", "TRITON_LIBDEVICE_PATH", "PTXAS_OPTIONS", "DISABLE_MMA_V3"),
    *("TINYTRITON_CPU", "TINYTRITON_UNPROVED"),
)
_VARIABLES = (
    *CODE_VARIABLES,
    *("TINYTRITON_CACHE_DIR", "TINYTRITON_CHECKS", "XDG_CACHE_HOME"),
    *("TRITON_KERNEL_DUMP", "TRITON_DUMP_DIR", "TINYTRITON_PRINT_COMPILES"),
    *("TINYTRITON_VERIFY_EVERY", "TRITON_ALLOW_NON_CONSTEXPR_GLOBALS", "TRITON_KERNEL_OVERRIDE"),
    *("TINYTRITON_VERIFY_IR", "TINYTRITON_CPU_THREADS", "TRITON_FORCE_DISABLE_FP_FUSION"),
    "TINYTRITON_LANGUAGE",
)
VERIFY_EVERY = 100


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
    verify: bool = False
    verify_every: int = VERIFY_EVERY  # launches of one variant
    verify_ir: bool = False  # after each pass
    f32_default: str | None = None
    fp_fusion: bool = True  # unless the launch says otherwise
    ptxas_options: str = ""  # likewise
    libdevice: Library | None = None  # likewise
    plain_globals: bool = False
    arch_may_yield: bool = False  # to sm_80, on a GPU that cannot run it
    cpu: str = "host"  # one of CPUS
    cpu_threads: int | None = None  # None: one for each core that the process may use
    forbids_fp_fusion: bool = False  # whatever the launch says
    language: str | None = None
    unproved: bool = False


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
    verify: bool | None = None,
    verify_every: int | None = None,
    verify_ir: bool | None = None,
    cpu: str | None = None,
    cpu_threads: int | None = None,
    language: str | None = None,
    unproved: bool | None = None,
) -> Iterator[None]:
    """Override the environment inside a `with` block, for this thread alone."""
    items = dict(overrides.get().items)
    if backend is not None:
        items["backend"] = _one_of(backend, BACKENDS, "backend")
    if arch is not None:
        items["arch"], items["arch_may_yield"] = _arch(arch, "arch"), False
    if disable is not None:
        items["disable"] = _some_of(disable, EVERY_OPTIMISATION, "disable")
    if cache_dir is not None:
        items["cache_dir"] = _folder(cache_dir)
    if checks is not None:
        items["checks"] = _some_of(checks, CHECKS, "checks")
    if stop_after is not None:
        from tinytriton.pipeline import TILE_PASS_NAMES

        items["stop_after"] = _one_of(stop_after, TILE_PASS_NAMES, "stop_after")
    if verify is not None:
        if verify not in (True, False):
            raise SettingsError(f"verify cannot be {verify!r}: choose from True, False")
        items["verify"] = bool(verify)
        if verify:
            from tinytriton.verify import ledger

            ledger.folder()
    if verify_every is not None:
        items["verify_every"] = _positive(verify_every, "verify_every")
    if verify_ir is not None:
        items["verify_ir"] = bool(verify_ir)
    if cpu is not None:
        items["cpu"] = _one_of(cpu, CPUS, "cpu")
    if cpu_threads is not None:
        items["cpu_threads"] = _positive(cpu_threads, "cpu_threads")
    if language is not None:
        items["language"] = _one_of(language, LANGUAGES, "language")
    if unproved is not None:
        items["unproved"] = bool(unproved)
    token = overrides.set(_intern(tuple(sorted(items.items()))))
    try:
        yield
    finally:
        overrides.reset(token)


@contextlib.contextmanager
def adopted(settings: Settings) -> Iterator[None]:
    """Put another process's settings in place of this thread's."""
    token = overrides.set(_intern(tuple(vars(settings).items())))
    try:
        yield
    finally:
        overrides.reset(token)


def current() -> Settings:
    """The settings of this thread, now."""
    return _resolve(overrides.get(), tuple(map(os.environ.get, _VARIABLES)))


@functools.lru_cache(maxsize=256)
def _resolve(overridden: _Overrides, values: tuple[str | None, ...]) -> Settings:
    env = {name: (value or "").strip() for name, value in zip(_VARIABLES, values, strict=True)}

    def one(name: str, allowed: Collection[str]) -> str | None:
        return _one_of(env[name], allowed, name) if env[name] else None

    if is_on(env["TRITON_KERNEL_OVERRIDE"]):
        message = (
            "TRITON_KERNEL_OVERRIDE has no effect on TinyTriton, which cannot read Triton's IR"
        )
        warnings.warn(message, RuntimeWarning, stacklevel=1)
    arch = env["TINYTRITON_ARCH"]
    disable = _some_of(env["TINYTRITON_DISABLE"], EVERY_OPTIMISATION, "TINYTRITON_DISABLE")
    every = env["TINYTRITON_VERIFY_EVERY"] or VERIFY_EVERY
    threads = env["TINYTRITON_CPU_THREADS"]
    interpret = "interpreter" if is_on(env["TRITON_INTERPRET"]) else None
    cache_dir = env["TINYTRITON_CACHE_DIR"] or f"{env['XDG_CACHE_HOME'] or '~/.cache'}/tinytriton"
    dump_dir = env["TRITON_DUMP_DIR"] or "~/.triton/dump"
    fields: dict[str, Any] = {
        "backend": one("TINYTRITON_BACKEND", BACKENDS) or interpret,
        "arch": _arch(arch, "TINYTRITON_ARCH") if arch else _arch_of(env["TRITON_OVERRIDE_ARCH"]),
        "arch_may_yield": not arch,
        "disable": disable | {"wgmma"} if is_on(env["DISABLE_MMA_V3"]) else disable,
        "cache_dir": _folder(cache_dir),
        "checks": _some_of(env["TINYTRITON_CHECKS"], CHECKS, "TINYTRITON_CHECKS"),
        "stop_after": None,
        "debug": is_on(env["TRITON_DEBUG"]),
        "dump_dir": _folder(dump_dir) if is_on(env["TRITON_KERNEL_DUMP"]) else None,
        "print_compiles": is_on(env["TINYTRITON_PRINT_COMPILES"]),
        "verify": _switch(env["TINYTRITON_VERIFY"], "TINYTRITON_VERIFY"),
        "verify_every": _positive(every, "TINYTRITON_VERIFY_EVERY"),
        "verify_ir": _switch(env["TINYTRITON_VERIFY_IR"], "TINYTRITON_VERIFY_IR"),
        "f32_default": one("TRITON_F32_DEFAULT", DOT_PRECISIONS),
        "fp_fusion": is_on(env["TRITON_DEFAULT_FP_FUSION"] or "1"),
        "forbids_fp_fusion": is_on(env["TRITON_FORCE_DISABLE_FP_FUSION"]),
        "ptxas_options": env["PTXAS_OPTIONS"],
        "libdevice": library(env["TRITON_LIBDEVICE_PATH"], "TRITON_LIBDEVICE_PATH"),
        "language": one("TINYTRITON_LANGUAGE", LANGUAGES),
        "unproved": _switch(env["TINYTRITON_UNPROVED"], "TINYTRITON_UNPROVED"),
        "plain_globals": is_on(env["TRITON_ALLOW_NON_CONSTEXPR_GLOBALS"]),
        "cpu": one("TINYTRITON_CPU", CPUS) or "host",
        "cpu_threads": _positive(threads, "TINYTRITON_CPU_THREADS") if threads else None,
    }
    return Settings(**(fields | dict(overridden.items)))


def library(path: str | os.PathLike[str] | None, setting: str) -> Library | None:
    """The bitcode file that a setting names, if it names one."""
    if path and not os.path.isfile(path):
        raise SettingsError(f"{setting} cannot be {os.fspath(path)!r}: there is no such file")
    return Library.at(path) if path else None


def _arch(name: str, setting: str) -> str:
    """The final "a" may be left out."""
    full = f"{str(name).strip().lower()}a"
    return full if full in DEFAULT_TARGETS else _one_of(name, DEFAULT_TARGETS, setting)


def _arch_of(name: str) -> str | None:
    """Our instruction set for the chip that Triton calls `name`."""
    if not name:
        return None
    found = re.fullmatch(r"sm_?(\d+)a?", name.lower())
    if not found or int(found[1]) < 80:
        raise SettingsError(f"TRITON_OVERRIDE_ARCH cannot be {name!r}: name sm80 or a later chip")
    arch = arch_of(divmod(int(found[1]), 10))
    return arch if arch in DEFAULT_TARGETS else "sm_80"


def _switch(value: str, setting: str) -> bool:
    """For a switch that must not be off by a slip."""
    if not is_on(value) and value.lower() not in ("", "0", "false", "no", "off", "n"):
        raise SettingsError(f"{setting} cannot be {value!r}: choose from 1, 0")
    return is_on(value)


def _positive(value: int | str, setting: str) -> int:
    if not str(value).isdecimal() or int(value) < 1:
        raise SettingsError(f"{setting} cannot be {value!r}: give a whole number from 1 up")
    return int(value)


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
