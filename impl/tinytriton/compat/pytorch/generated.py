"""Makes the Python that Inductor generates import TinyTriton.

The source of a kernel then names its compiler. Workers need not be told, and whatever Inductor
keeps under a hash of the source, such as tuning choices, is apart from upstream's.
"""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from types import FunctionType
from typing import Any

from tinytriton.compat.pytorch import choice, hooks
from tinytriton.compat.pytorch.foreign import translated
from tinytriton.compat.pytorch.imports import OURS, has_upstream, is_ours
from tinytriton.options import Options

Original = Callable[..., Any]

OPTIONS_GLOBAL = "_tinytriton_launch_options"
HEADER = f"""
import {OURS} as triton
import {OURS}.language as tl
from {__package__}.prelude import libdevice, tl_math, triton_helpers
"""


def adapt_header(module: Any) -> None:
    original = vars(module.TritonKernel)["gen_common_triton_imports"].__func__

    @functools.wraps(original)
    def header(cls: type) -> str:
        if not choice.is_chosen():
            return str(original(cls))
        if module.config.cpp_wrapper:
            raise RuntimeError(f"{choice.NO_CPP_WRAPPER}: turn that off, or use upstream Triton")
        return str(original(cls)) + HEADER

    module.TritonKernel.gen_common_triton_imports = classmethod(header)


def adapt_wrapper(module: Any) -> None:
    @hooks.around(module, "user_defined_triton_kernel_transitive_closure_source_code")
    def _(original: Original, kernel: Any, *args: Any, **kwargs: Any) -> Any:
        from tinytriton.compat.pytorch.sources import standalone

        if isinstance(kernel, _WithOptions):
            return f"{standalone(kernel.plain)}\n{OPTIONS_GLOBAL} = {kernel.options!r}\n"
        return standalone(kernel) if is_ours(kernel) else original(kernel, *args, **kwargs)

    @hooks.around(module.PythonWrapperCodegen, "define_user_defined_triton_kernel")
    def _(
        original: Original, self: Any, kernel: Any, configs: Any, given: Any, *args: Any, **kw: Any
    ) -> Any:
        # Our kernels stay ours, whoever compiles the rest of the graph.
        takes_it = is_ours(translated(kernel) if choice.is_chosen() else kernel)
        options = tuple((name, x) for name, x in given.items() if name not in kernel.arg_names)
        if options and is_ours(kernel):
            kernel = _with_options(kernel, options)
        with module.config.patch({choice.OPTION: takes_it}):
            return original(self, kernel, configs, given, *args, **kw)


class _WithOptions:
    """A kernel with the options of its launch, which older releases of Inductor drop."""

    def __init__(self, plain: Any, options: tuple[tuple[str, Any], ...]) -> None:
        self.plain, self.options = plain, dict(options)
        # Inductor tells kernels apart by this object.
        self.fn = FunctionType(
            plain.fn.__code__, plain.fn.__globals__, closure=plain.fn.__closure__
        )

    def __getattr__(self, name: str) -> Any:
        return getattr(self.plain, name)


_with_options = functools.cache(_WithOptions)


def adapt_templates(module: Any) -> None:
    @hooks.around(module.GeneratedCodeCache, "make_key")
    def _(original: Original, *args: Any, **kwargs: Any) -> Any:
        key = original(*args, **kwargs)
        return f"{key} {OURS}" if key and choice.is_chosen() else key


def adapt_hash(module: Any) -> None:
    @hooks.around(module, "triton_hash_with_backend")
    def _(original: Original) -> Any:
        return _compiler_hash() if choice.is_chosen() or not has_upstream() else original()


def adapt_key(module: Any) -> None:
    """Upstream hashes its whole library, for a second. Few kernels of our graphs are left to it."""

    @hooks.around(module, "triton_key")
    def _(original: Original) -> Any:
        from tinytriton.runtime.cache import make_key

        if choice.is_chosen() and has_upstream():
            return make_key(sys.modules["triton"].__version__)
        return original()


def adapt_system(module: Any) -> None:
    """Inductor remembers its description of the system, which holds that key."""
    if hasattr(module, "triton_key"):  # newer releases remember the key alone as well
        adapt_key(module)
    describe = module.CacheBase.get_system
    forget_at_change_of = functools.lru_cache(maxsize=1)(lambda _: describe.cache_clear())

    def get_system() -> Any:
        forget_at_change_of(choice.is_chosen())
        return describe()

    vars(get_system)["cache_clear"] = describe.cache_clear
    module.CacheBase.get_system = staticmethod(get_system)


def adapt_utilities(module: Any) -> None:
    @hooks.around(module, "get_triton_attrs_descriptor_version")
    def _(original: Original) -> Any:
        return original() if has_upstream() else module.TritonAttrsDescriptorVersion.V4_DICT


def adapt_helpers(module: Any) -> None:
    from tinytriton.frontend import reads

    reads.translators.append(translated)

    def options(original: Original, *args: Any) -> Any:
        from tinytriton.runtime import launch

        ours = dict.fromkeys(launch._OPTIONS) | {"num_stages": Options.num_stages}
        return ours if choice.is_chosen() or not has_upstream() else original(*args)

    for name in {"get_backend_options", "get_backend_options_for_target"} & vars(module).keys():
        hooks.around(module, name)(options)


def adapt_devices(module: Any) -> None:
    @hooks.around(module.CpuInterface, "raise_if_triton_unavailable")
    def _(original: Original, *args: Any) -> None:
        if not choice.is_chosen():
            original(*args)


@functools.cache
def _compiler_hash() -> str:
    from tinytriton.runtime.compiled import binary_key

    return binary_key("").upper()  # as upstream's, which then holds no keyword of Python
