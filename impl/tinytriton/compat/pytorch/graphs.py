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
from tinytriton.compat.pytorch.imports import OURS, has_upstream, is_ours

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
        if not (is_ours(kernel) or (choice.is_chosen() and is_ours(translated(_bare(kernel))))):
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
        return original(self, variable, grids, given | _defaults(variable.kernel, given), *rest)


def adapt_variables(module: Any) -> None:
    @hooks.around(module.DynamoTritonHOPifier, "call_HOP")
    def _(original: Original, self: Any, variable: Any, grids: Any, given: Any, *rest: Any) -> Any:
        from torch._dynamo.variables import ConstantVariable

        kernel = variable.kernel
        given |= {name: ConstantVariable(x) for name, x in _defaults(kernel, given).items()}
        if is_ours(kernel):
            known = {n: x.as_python_constant() for n, x in given.items() if x.is_python_constant()}
            if problem := _why_not_captured(kernel, known):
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
            return variables.TritonKernelVariable(value, None, None, source=self.source)
        if isinstance(value, tinytriton.language.dtype):
            self.install_guards(module.GuardBuilder.ID_MATCH)
            return module.ConstantVariable(value)
        return original(self, value)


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


def _bare(kernel: Any) -> Any:
    """The jit function inside its wrappers."""
    return _bare(kernel.fn) if hasattr(kernel.fn, "run") else kernel


def _defaults(kernel: Any, given: Mapping[str, Any]) -> dict[str, Any]:
    """Those that the launch relies on. Inductor would leave them out."""
    if not is_ours(kernel):
        return {}
    tuned = {name for config in getattr(kernel, "configs", ()) for name in config.kwargs}
    missing = (x for x in _bare(kernel).params if x.name not in {*given, *tuned})
    return {each.name: each.default for each in missing if each.has_default}


def _why_not_captured(kernel: Any, constants: Mapping[str, Any]) -> str | None:
    """What would be lost on the way through a graph and Inductor's generated source."""
    import torch._inductor.config

    from tinytriton.compat.pytorch.sources import is_literal, standalone

    function = _bare(kernel)
    if torch._inductor.config.cpp_wrapper:
        return choice.NO_CPP_WRAPPER
    if function.pre_run_hooks or "stream" in constants.keys() - function.arg_names:
        return f"the launch of {function.__name__} has a hook or a stream of its own"
    declared = {each.name for each in function.params if each.is_constexpr}
    for config in (constants, *(each.kwargs for each in getattr(kernel, "configs", ()))):
        for name, value in config.items():
            if not is_literal(value) or (isinstance(value, tuple) and name not in declared):
                return f"`{name}` of {function.__name__} is {value!r}, which a graph cannot hold"
    try:
        standalone(function)
    except tinytriton.KernelError as error:
        return str(error)
    return None
