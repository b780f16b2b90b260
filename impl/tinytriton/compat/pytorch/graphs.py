"""Lets Dynamo and PyTorch's other tracers put a launch of our kernel in a graph."""

from __future__ import annotations

import importlib
import inspect
import sys
from collections.abc import Callable, Mapping
from typing import Any

import tinytriton
from tinytriton.compat.pytorch import choice, hooks
from tinytriton.compat.pytorch.foreign import translated
from tinytriton.compat.pytorch.imports import OURS, bare, has_upstream, is_ours

Original = Callable[..., Any]


def adapt_operator(module: Any) -> None:
    """The operator that stands for a launch."""
    is_newer = hasattr(module, "identify_accessed_tensors")  # from 2.12 on

    def tuned(kernel: Any, arguments: Mapping[str, Any]) -> Any:
        """Inductor asks about the first config alone, and another may write what that does not."""
        for each in reversed(module.kernel_side_table.id_to_kernel.values()):
            first = each.configs[0].kwargs if each.fn is kernel else None
            if first and all(arguments.get(name) is value for name, value in first.items()):
                return each
        return kernel

    @hooks.around(module, "identify_accessed_tensors" if is_newer else "identify_mutated_tensors")
    def _(original: Original, kernel: Any, arguments: Any, descriptors: Any) -> Any:
        if not (is_ours(kernel) or (choice.is_chosen() and is_ours(translated(bare(kernel))))):
            return original(kernel, arguments, descriptors)
        from torch._inductor.dependencies import ReadWrites, StarDep
        from torch.utils._ordered_set import OrderedSet

        from tinytriton.compat.pytorch.writes import tensors_among, tensors_written

        written = tensors_written(tuned(kernel, arguments), arguments, descriptors)
        if not is_newer:
            return written
        reads, writes = (OrderedSet(map(StarDep, x)) for x in (tensors_among(arguments), written))
        return module.TensorAccesses(ReadWrites(reads, writes, OrderedSet()), False)

    @hooks.around(module.TritonHOPifier, "init_variable")
    def _(original: Original, self: Any, variable: Any, kernel: Any, *rest: Any) -> Any:
        if is_ours(kernel):
            _ready_runtime()
        return original(self, variable, kernel, *rest)

    @hooks.around(module.TracingTritonHOPifier, "call_HOP")
    def _(original: Original, self: Any, variable: Any, grids: Any, given: Any, *rest: Any) -> Any:
        given = given | _defaults(variable.kernel, given)
        if is_ours(variable.kernel):
            from tinytriton.compat.pytorch.obstacles import why_writes_collide

            if problem := why_writes_collide(variable.kernel, given):
                self.raise_unsupported(problem)
        return original(self, variable, grids, given, *rest)


def adapt_variables(module: Any) -> None:
    @hooks.around(module.DynamoTritonHOPifier, "get_value")
    def _(original: Original, self: Any, value: Any) -> Any:
        """Options such as `num_warps` are often computed from sizes, and Dynamo would fail."""
        from torch._dynamo.utils import specialize_symnode

        return original(self, specialize_symnode(value))

    @hooks.around(module.DynamoTritonHOPifier, "call_HOP")
    def _(original: Original, self: Any, variable: Any, grids: Any, given: Any, *rest: Any) -> Any:
        from torch._dynamo.variables import ConstantVariable

        kernel = variable.kernel
        given |= {name: ConstantVariable(x) for name, x in _defaults(kernel, given).items()}
        if is_ours(kernel):
            from tinytriton.compat.pytorch.obstacles import (
                example_of,
                why_not_captured,
                why_writes_collide,
            )

            known = {n: x.as_python_constant() for n, x in given.items() if x.is_python_constant()}
            examples = {name: example_of(each) for name, each in given.items()} | known
            if problem := why_not_captured(kernel, known) or why_writes_collide(kernel, examples):
                self.raise_unsupported(problem)  # a graph break, after which it runs as written
        return original(self, variable, grids, given, *rest)


def adapt_builder(module: Any) -> None:
    """Dynamo looks for kernels only where upstream has a device, and only for upstream's types."""

    @hooks.around(module.VariableBuilder, "_wrap")
    def _(original: Original, self: Any, value: Any) -> Any:
        variables = sys.modules["torch._dynamo.variables.functions"]
        if not any(str(each.__module__).startswith(OURS) for each in type(value).__mro__):
            if _is_descriptor_maker(value):
                return _descriptor_maker(variables)
            return original(self, value)
        _ready_runtime()
        from tinytriton.runtime.autotuner import Autotuner

        if isinstance(value, tinytriton.JITFunction | Autotuner) and is_ours(value):
            self.install_guards(module.GuardBuilder.ID_MATCH)
            _guard_globals(value, self.source)
            return variables.TritonKernelVariable(value, None, None, source=self.source)
        if isinstance(value, tinytriton.language.dtype):
            self.install_guards(module.GuardBuilder.ID_MATCH)
            return module.ConstantVariable(value)
        return original(self, value)


def _guard_globals(kernel: Any, source: Any) -> None:
    """Inductor writes their values into its code, so a change needs a new graph."""
    from torch._dynamo.guards import GuardBuilder, install_guard
    from torch._dynamo.source import AttrSource

    while kernel is not bare(kernel):
        kernel, source = kernel.fn, AttrSource(source, "fn")
    install_guard(AttrSource(source, "cache_key").make_guard(GuardBuilder.EQUALS_MATCH))


def _is_descriptor_maker(value: Any) -> bool:
    module = sys.modules.get(f"{OURS}.runtime.tensor_descriptor")
    return module is not None and value is module.TensorDescriptor.from_tensor


def _descriptor_maker(variables: Any) -> Any:
    """Dynamo's stand-in for `TensorDescriptor.from_tensor`."""
    from tinytriton.runtime.tensor_descriptor import TensorDescriptor

    kind = variables.CreateTMADescriptorStableVariable
    if "factory" in inspect.signature(kind.__init__).parameters:
        return kind(TensorDescriptor, TensorDescriptor.from_tensor)
    if has_upstream():  # the generated code takes this to be loaded
        importlib.__import__("triton.tools.tensor_descriptor")
    maker = kind()

    # These older releases would drop the padding and the rounding without a word.
    @hooks.around(maker, "call_function")
    def _(original: Original, tracer: Any, args: Any, kwargs: Any) -> Any:
        if len(args) + len(kwargs) > 2:
            problem = "a graph holds only the tensor and the block shape of a descriptor"
            variables.DynamoTritonHOPifier().raise_unsupported(problem)
        return original(tracer, args, kwargs)

    return maker


def _ready_runtime() -> None:
    from torch._dynamo.utils import common_constant_types

    from tinytriton.runtime.autotuner import Autotuner, Heuristics

    common_constant_types.add(tinytriton.language.dtype)
    Autotuner.use_cuda_graph = False  # type: ignore[attr-defined]
    # Dynamo follows heuristics as Python, down to the kernel that it knows.
    for function in (Heuristics.__getitem__, Heuristics.run):
        vars(function).pop("_torchdynamo_disable", None)


def _defaults(kernel: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    """Those that the launch relies on. Inductor would leave them out."""
    if not is_ours(kernel):
        return {}
    tuned = {name for config in getattr(kernel, "configs", ()) for name in config.kwargs}
    missing = (x for x in bare(kernel).params if x.name not in {*given, *tuned})
    return {each.name: each.default for each in missing if each.has_default}
