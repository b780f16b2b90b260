"""`@autotune` and `@heuristics`. A tuned call equals one ordinary call with the chosen config."""

from __future__ import annotations

import contextvars
import functools
import numbers
import operator
import os
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import NoneType
from typing import Any

from tinytriton import settings
from tinytriton.compat.dynamo import holds_no_data, record_launch, untraced
from tinytriton.compat.lookalikes import NoHook
from tinytriton.compat.old_paths import serve_attributes
from tinytriton.errors import KernelError
from tinytriton.frontend.function import constant_key
from tinytriton.ir.printer import print_kernel
from tinytriton.options import Target, is_on
from tinytriton.runtime import cache, events, workers
from tinytriton.runtime.backends import get_backend
from tinytriton.runtime.errors import AutotunerError, calling_line, launch_error
from tinytriton.runtime.jit import KernelInterface
from tinytriton.runtime.launch import Call

__all__ = ["Autotuner", "Config", "Heuristics", "autotune", "heuristics"]

Hook = Callable[..., Any]
_OPTIONS = ("num_warps", "num_stages", "num_ctas", "maxnreg")
_dtype_of = operator.attrgetter("dtype")
_tuning = threading.RLock()  # two kernels that were timed at once would slow each other


class Config:
    """Values for a kernel's constants, and the options to compile it with."""

    ir_override = None

    def __init__(
        self,
        kwargs: Mapping[str, Any],
        num_warps: int = 4,
        num_stages: int = 3,
        num_ctas: int = 1,
        maxnreg: int | None = None,
        pre_hook: Hook | None = None,
        ir_override: None = None,
    ) -> None:
        if ir_override is not None:
            raise ValueError("ir_override names Triton's IR, which TinyTriton cannot read")
        self.kwargs, self.pre_hook = kwargs, pre_hook
        self.num_warps, self.num_stages = num_warps, num_stages
        self.num_ctas, self.maxnreg = num_ctas, maxnreg

    def all_kwargs(self) -> dict[str, Any]:
        named = dict(self.kwargs)
        for name in _OPTIONS:
            if (value := getattr(self, name)) is not None:
                named[name] = value
        return named

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Config) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((tuple(sorted(map(str, self.all_kwargs().items()))), self.pre_hook))

    def __repr__(self) -> str:
        return ", ".join(f"{name}: {value}" for name, value in self.all_kwargs().items())


class _Wrapper(KernelInterface):
    """A kernel that supplies some of the arguments of the kernel `fn`."""

    def __init__(self, fn: Any, arg_names: Sequence[str] | None) -> None:
        if not hasattr(fn, "run"):
            raise TypeError("put @triton.jit directly above the function, below other decorators")
        self.fn, self.arg_names = fn, list(fn.arg_names if arg_names is None else arg_names)
        self.base_fn = fn
        while hasattr(self.base_fn, "fn"):
            self.base_fn = self.base_fn.fn
        self.__name__, self.__doc__ = self.base_fn.__name__, self.base_fn.__doc__
        self._innermost: Any = fn._innermost if isinstance(fn, _Wrapper) else fn
        if run_wrapper := getattr(self._innermost, "run_wrapper", None):  # another compiler's
            vars(self)["run"] = functools.partial(run_wrapper, self)
            vars(self)["warmup"] = functools.partial(run_wrapper, self, grid=(1,), warmup=True)

    def _by_name(self, args: Sequence[Any], kwargs: Mapping[str, Any]) -> dict[str, Any]:
        return dict(zip(self.arg_names, args, strict=False), **kwargs)


class Heuristics(_Wrapper):
    def __init__(self, fn: Any, arg_names: Sequence[str] | None, values: Mapping[str, Hook]):
        super().__init__(fn, arg_names)
        self.values = values

    @untraced
    def run(self, /, *args: Any, **kwargs: Any) -> Any:
        return self.fn.run(*args, **self._completed(args, kwargs))

    def plan(self, /, *args: Any, **kwargs: Any) -> Call | None:
        return self.fn.plan(*args, **self._completed(args, kwargs)) if _plans(self.fn) else None

    def _completed(self, args: Sequence[Any], kwargs: dict[str, Any]) -> dict[str, Any]:
        named = self._by_name(args, kwargs)
        for name, heuristic in self.values.items():
            named[name] = kwargs[name] = heuristic(named)
        return kwargs


class Autotuner(_Wrapper):
    """`warmup`, `rep`, `use_cuda_graph` and `cache_results` are accepted and not needed."""

    def __init__(
        self,
        fn: Any,
        arg_names: Sequence[str] | None,
        configs: Iterable[Config],
        key: Iterable[str],
        reset_to_zero: Iterable[str] | None = None,
        restore_value: Iterable[str] | None = None,
        pre_hook: Hook | None = None,
        post_hook: Hook | None = None,
        prune_configs_by: Mapping[str, Any] | None = None,
        warmup: Any = None,
        rep: Any = None,
        use_cuda_graph: bool = False,
        do_bench: Hook | None = None,
        cache_results: bool = False,
    ) -> None:
        super().__init__(fn, arg_names)
        self.configs = list(configs or ()) or [Config({})]
        self.keys = [key] if isinstance(key, str) else list(key or ())
        declared = getattr(self.base_fn, "__annotations__", {})
        self._constants = {name for name in self.keys if "constexpr" in str(declared.get(name))}
        self.reset_to_zero, self.restore_value = [*(reset_to_zero or ())], [*(restore_value or ())]
        self.pre_hook, self.post_hook = pre_hook or NoHook(), post_hook or NoHook()
        self.do_bench = do_bench
        self.nargs: dict[str, Any] | None = None  # the positional arguments, while it prunes
        self.user_defined_pre_hook, self.user_defined_post_hook = bool(pre_hook), bool(post_hook)
        pruning = prune_configs_by or {}
        self.early_config_prune = pruning.get("early_config_prune")
        self.perf_model = pruning.get("perf_model")
        self.configs_top_k = _checked_top_k(pruning.get("top_k"))
        self.cache: dict[Any, Config] = {}
        self.configs_timings: dict[Config, float] = {}  # milliseconds, in the latest tuning

    @untraced
    def run(self, /, *args: Any, grid: Any = None, warmup: bool = False, **kwargs: Any) -> Any:
        def launch(config: Config) -> Any:
            completed = self._completed(config, args, kwargs)
            kernel = self.fn.run(*args, grid=grid, warmup=warmup, **completed)
            self.best_config = config
            return kernel

        if len(self.configs) == 1:
            return launch(self.configs[0])
        key = self._key(args, kwargs)
        if config := self.cache.get(key):
            try:
                return launch(config)
            except KernelError as error:  # a constant or a global outside the key has changed
                _raise_unless_unfit(error)
                self.cache.pop(key, None)
        if not warmup and holds_no_data((*args, *kwargs.values())):
            return record_launch(self, grid, self._by_name(args, kwargs))
        with _tuning:
            candidates, final = self._candidates(key, args, kwargs, None if warmup else grid)
        for number, config in enumerate(candidates, 1):
            try:
                kernel = launch(config)
            except KernelError as error:
                if number == len(candidates):
                    raise
                _raise_unless_unfit(error)
            else:
                if final:
                    self.cache[key] = config
                return kernel

    def warmup(self, /, *args: Any, grid: Any = (1,), **kwargs: Any) -> Any:
        """Compile every config that survives pruning."""
        configs = self._pruned(args, kwargs)
        return [self.fn.warmup(*args, grid=grid, **kwargs, **c.all_kwargs()) for c in configs]

    def prune_configs(self, kwargs: dict[str, Any]) -> list[Config]:
        """The configs worth trying on `nargs` and these keywords. A subclass may override it."""
        configs, positional = self.configs, self.nargs or {}
        if self.early_config_prune:
            configs = list(self.early_config_prune(list(configs), positional, **kwargs) or ())
            if not configs:
                raise self._no_config("early_config_prune")
        if model := self.perf_model:
            top = self.configs_top_k
            count = max(1, int(len(self.configs) * top)) if isinstance(top, float) else top
            if len(configs) > count:
                named = positional | kwargs
                configs = sorted(configs, key=lambda c: model(**named | c.all_kwargs()))[:count]
        return configs

    def _bench(
        self, /, *args: Any, config: Config, grid: Any, warmup: bool = False, **kwargs: Any
    ) -> list[float]:
        """For a subclass's own `run`: milliseconds, thrice. 0 if nothing is timed; inf if unfit."""
        timings = None
        try:
            completed = self._completed(config, args, kwargs, hook=False)
            call = self.fn.plan(*args, **completed) if _plans(self.fn) else None
            if call and not warmup and _can_be_timed(call):
                timings = self._time([config], call, args, kwargs, grid)
            else:
                self.fn.run(*args, grid=grid, warmup=True, **self._completed(config, args, kwargs))
        except KernelError as error:
            _raise_unless_unfit(error)
            timings = {}
        return [0.0 if timings is None else timings.get(config, float("inf"))] * 3

    def _completed(
        self, config: Config, args: Sequence[Any], kwargs: dict[str, Any], hook: bool = True
    ) -> dict[str, Any]:
        """The keywords of a launch with `config`, whose hook this runs.

        Without its hook, a call must not be traced: a descriptor's block may be a placeholder.
        """
        chosen = config.all_kwargs()
        if not kwargs.keys().isdisjoint(chosen):
            names = ", ".join(f"`{name}`" for name in kwargs if name in chosen)
            message = f"autotune chooses {names} for {self.__name__}, and the launch gives it too"
            raise launch_error(message, "launch.autotune", "leave it out of the launch")
        chosen.update(kwargs)
        if hook and config.pre_hook:
            config.pre_hook(self._by_name(args, chosen))
        return chosen

    def _key(self, args: Sequence[Any], kwargs: dict[str, Any]) -> tuple[Any, ...]:
        named = self._by_name(args, kwargs)
        arrays = [value for value in named.values() if hasattr(value, "dtype")]
        place = getattr(arrays[0], "is_cuda", type(arrays[0])) if arrays else None
        values = [_key_part(named.get(name), name in self._constants) for name in self.keys]
        return *values, *map(_dtype_of, arrays), place, settings.overrides.get()

    def _candidates(
        self, key: tuple[Any, ...], args: Sequence[Any], kwargs: dict[str, Any], grid: Any
    ) -> tuple[list[Config], bool]:
        """The configs to try, best first, and whether a later call could do no better."""
        if key in self.cache:  # another thread has just tuned it
            return [self.cache[key]], True
        configs = self._pruned(args, kwargs)
        if len(configs) == 1 or not _plans(self.fn):
            return configs, True
        call = self.fn.plan(*args, **self._completed(configs[0], args, kwargs, hook=False))
        if call is None:
            return configs, True
        backend = get_backend(call.backend)
        entry, gpu = self._disk_key(key, configs, args, kwargs), backend.timing_device(call)
        if entry is None:
            return configs, True
        labels = _labels(configs)
        stored: dict[str | None, str] = cache.load(entry) or {}
        choice = stored.get(gpu) if gpu else next(iter(stored.values()), None)
        if choice in labels:
            at = labels.index(choice)
            self._announce(key, configs[at], {}, None)
            return [configs[at], *configs[:at], *configs[at + 1 :]], True
        if gpu is None or grid is None or backend.is_capturing(call):
            return configs, gpu is None
        if type(self)._bench is Autotuner._bench:
            timings = self._time(configs, call, args, kwargs, grid)
        else:
            timings = self._time_by_subclass(configs, args, kwargs, grid)
        if not timings:
            return configs, timings is None
        ranked = sorted(timings, key=timings.__getitem__)
        best = next(at for at, config in enumerate(configs) if config is ranked[0])
        cache.store(entry, stored | {gpu: labels[best]})
        self._announce(key, ranked[0], timings, self.bench_time)
        return ranked, True

    def _time_by_subclass(
        self, configs: list[Config], args: Sequence[Any], kwargs: dict[str, Any], grid: Any
    ) -> dict[Config, float]:
        start, outer, self.nargs = time.perf_counter(), self.nargs, self._by_name(args, {})
        try:
            results = {c: self._bench(*args, config=c, grid=grid, **kwargs) for c in configs}
        finally:
            self.nargs, self.bench_time = outer, time.perf_counter() - start
        self.configs_timings = {
            c: t[0] if isinstance(t, Sequence) else t for c, t in results.items()
        }
        return self.configs_timings

    def _announce(
        self, key: Any, best: Config, timings: dict[Config, float], seconds: float | None
    ) -> None:
        events.hooks.tuned(
            fn=self._innermost,
            key=key[: len(self.keys)],
            best_config=best,
            configs_timings={config: [median] * 3 for config, median in timings.items()},
            duration=seconds,
            cache_hit=seconds is None,
        )

    def _time(
        self,
        configs: list[Config],
        first: Call,
        args: Sequence[Any],
        kwargs: dict[str, Any],
        grid: Any,
    ) -> dict[Config, float] | None:
        """Milliseconds for each config that runs. None if trials could not be undone."""
        start, named = time.perf_counter(), self._by_name(args, kwargs)
        with get_backend(first.backend).trials(first, self.do_bench) as trials:
            # A hook may write any array.
            hooked = self.pre_hook or self.post_hook or any(each.pre_hook for each in configs)
            listed = self.reset_to_zero + self.restore_value
            trials.save([each for each in first.binding.arrays if hooked or each.name in listed])
            calls = {c: self.fn.plan(*args, **self._completed(c, args, kwargs)) for c in configs}
            calls = _compile_in_parallel(calls)
            written = [call.written_arrays() for call in calls.values()]
            if None in written:
                return None
            trials.save([array for arrays in written for array in arrays or ()])
            for config, call in calls.items():
                full = named | config.all_kwargs()
                before = [hook for hook in (config.pre_hook, self.pre_hook) if hook]
                try:
                    trials.add(config, call, grid, self.reset_to_zero, before, self.post_hook, full)
                except KernelError as error:
                    _raise_unless_unfit(error)
            self.configs_timings = timings = trials.measure()
        self.bench_time = time.perf_counter() - start
        if timings and is_on(os.environ.get("TRITON_PRINT_AUTOTUNING")):
            best = min(timings, key=timings.__getitem__)
            print(f"tuned {self.__name__} in {self.bench_time:.2f} s, and chose {best}")
        return timings

    def _pruned(self, args: Sequence[Any], kwargs: dict[str, Any]) -> list[Config]:
        with _tuning:
            outer, self.nargs = self.nargs, self._by_name(args, {})
            try:
                configs = list(self.prune_configs(dict(kwargs)) or ())
            finally:
                self.nargs = outer
        if not configs:
            raise self._no_config("prune_configs")
        return configs

    def _no_config(self, pruner: str) -> AutotunerError:
        message, hint = f"{pruner} left {self.__name__} with no config", "return at least one"
        return AutotunerError("launch", "value", message, calling_line(), "launch.autotune", hint)

    def _disk_key(
        self,
        key: tuple[Any, ...],
        configs: list[Config],
        args: Sequence[Any],
        kwargs: dict[str, Any],
    ) -> str | None:
        """The tile IR of the first config that has any stands for the kernel. None if none has.

        Hooks write arrays, so they wait for a trial or a launch. The call's types stand in then.
        """
        has_hooks = any(config.pre_hook for config in configs)
        for config in configs:
            call = self.fn.plan(*args, **self._completed(config, args, kwargs, hook=False))
            try:
                kernel = call.binding.signature() if has_hooks else _body_of(call)
            except KernelError as error:
                _raise_unless_unfit(error)
                continue
            options = call.compile_options
            return cache.make_key(
                kernel,
                call.function.cache_key,  # for callees that only other configs reach
                [_spell(config) for config in self.configs],
                constant_key(key[: len(self.keys)]),
                [array.element.name for array in call.binding.arrays],
                options.target.arch,
                replace(options, target=Target(), disabled=frozenset()),
                sorted(call.settings.disable),
            )
        return None


def autotune(
    configs: Iterable[Config], key: Iterable[str], *args: Any, **options: Any
) -> Callable[[Any], Autotuner]:
    """Launch with the fastest of `configs`, chosen once per value of the arguments in `key`."""
    if args:  # in Triton's order
        order = ("prune_configs_by", "reset_to_zero", "restore_value", "pre_hook", "post_hook")
        options.update(zip(order, args, strict=False))
    return lambda fn: Autotuner(fn, None, configs, key, **options)


def heuristics(values: Mapping[str, Hook]) -> Callable[[Any], Heuristics]:
    """Compute the named arguments from the others, in order, at each launch."""
    return lambda fn: Heuristics(fn, None, values)


def _plans(kernel: Any) -> bool:
    """Whether it can say what it would launch. Other libraries' wrappers cannot."""
    return hasattr(type(kernel), "plan")


def _can_be_timed(call: Call) -> bool:
    backend = get_backend(call.backend)
    return bool(backend.timing_device(call)) and not backend.is_capturing(call)


def _body_of(call: Call) -> str:
    return print_kernel(call.kernel.tile_ir).partition("\n")[2]  # the first line has the divisors


def _spell(config: Config) -> str:
    return constant_key(config.all_kwargs())


def _labels(configs: Sequence[Config]) -> list[str]:
    """A name for each, which also parts those that differ only in a hook or inside an object."""
    texts = list(map(_spell, configs))
    return [f"{text} {texts[:at].count(text)}" for at, text in enumerate(texts)]


def _key_part(value: Any, is_constant: bool) -> Any:
    if type(value) in (int, bool, str, NoneType) or isinstance(value, numbers.Real):
        return value
    if is_constant and hasattr(value, "tolist"):
        return constant_key(value.tolist())
    shape = getattr(value, "shape", None)  # an array itself must not be kept
    return constant_key(value) if shape is None else tuple(shape)


def _raise_unless_unfit(error: KernelError) -> None:
    """A config that is too large, or fails a static_assert, just loses."""
    if error.kind != "resource" and (error.phase, error.kind) != ("compile", "assert"):
        raise error


def _compile_in_parallel(calls: dict[Config, Call]) -> dict[Config, Call]:
    """Those that compile."""
    threads = min(len(calls), workers.count())
    helper = workers.compile_elsewhere if threads >= workers.FEWEST_JOBS else None

    def compiles(call: Call) -> bool:
        try:
            if call.backend == "cuda":
                call.kernel.load_or_compile(helper)
            call.compile()
        except KernelError as error:
            _raise_unless_unfit(error)
            return False
        except events.CompilationSkipped:
            return False
        return True

    with ThreadPoolExecutor(threads) as pool:
        jobs = {c: pool.submit(contextvars.copy_context().run, compiles, calls[c]) for c in calls}
        return {config: calls[config] for config, job in jobs.items() if job.result()}


def _checked_top_k(top_k: Any) -> int | float:
    if top_k is None:
        return 1.0
    is_count = hasattr(top_k, "__index__") and not isinstance(top_k, bool) and top_k >= 1
    if is_count or (isinstance(top_k, float) and 0 < top_k <= 1):
        return int(top_k) if is_count else top_k
    raise ValueError(f"top_k is a positive count, or a fraction above 0 and up to 1, not {top_k!r}")


serve_attributes(__name__)
