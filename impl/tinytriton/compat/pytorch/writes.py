"""Which arguments a kernel writes. PyTorch would read that from Triton's IR."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from typing import Any, NamedTuple

import tinytriton
from tinytriton.analysis.effects import written_parameters
from tinytriton.compat.pytorch.foreign import translated
from tinytriton.runtime.autotuner import _raise_unless_unfit
from tinytriton.runtime.relaunch import _leaves
from tinytriton.runtime.tensor_descriptor import TensorDescriptor


def written_names(kernel: tinytriton.CompiledKernel) -> set[str] | None:
    """None if it writes through an address that is no argument's."""
    owners = [name for name, each in kernel.arguments.items() for _ in _leaves(name, each)]
    written = kernel.derived(written_parameters)
    return None if written is None else {owners[at] for at in written}


def tensors_written(
    kernel: Any, arguments: Mapping[str, Any], descriptors: Mapping[str, Any]
) -> list[str]:
    """Of a launch in a graph, under any of the kernel's configs."""
    configs: list[Mapping[str, Any]] = [{}]
    if hasattr(kernel, "configs"):
        configs, kernel = [config.kwargs for config in kernel.configs], kernel.fn
    given = {name: _example(value, descriptors.get(name)) for name, value in arguments.items()}
    found, problems = [], []
    for config in configs:
        try:
            with tinytriton.configure(backend="interpreter"):
                found.append(written_names(translated(kernel).plan(**{**given, **config}).kernel))
        except tinytriton.KernelError as error:
            _raise_unless_unfit(error)
            problems.append(error)
    if not found:
        raise problems[0]
    return [x for x in tensors_among(arguments) if any(it is None or x in it for it in found)]


class Described(NamedTuple):
    """A descriptor, as a graph holds it."""

    base: Any
    block_shape: Any


def colliding_writes(kernel: Any, arguments: Mapping[str, Any]) -> list[str]:
    """The written arguments that may share elements with another written one."""
    described = {n: x for n, x in arguments.items() if isinstance(x, Described | TensorDescriptor)}
    arguments = {**arguments, **{name: each.base for name, each in described.items()}}
    if not _overlapping(tensors_among(arguments), arguments):
        return []
    blocks = {name: ("stable", (each.block_shape,)) for name, each in described.items()}
    return _overlapping(tensors_written(kernel, arguments, blocks), arguments)


def _overlapping(names: list[str], tensors: Mapping[str, Any]) -> list[str]:
    from torch._C._dynamo.guards import compute_overlapping_tensors
    from torch._subclasses.functional_tensor import mb_unwrap_functional_tensor

    def overlap(pair: tuple[str, str]) -> bool:
        a, b = (mb_unwrap_functional_tensor(tensors[name]) for name in pair)
        is_shared = a.untyped_storage()._cdata == b.untyped_storage()._cdata
        return is_shared and bool(compute_overlapping_tensors([a, b], symbolic=True))

    pairs = filter(overlap, itertools.combinations(names, 2))
    return list(dict.fromkeys(itertools.chain(*pairs)))


def tensors_among(arguments: Mapping[str, Any]) -> list[str]:
    import torch
    from torch._inductor.ir import TensorBox

    return [name for name, x in arguments.items() if isinstance(x, torch.Tensor | TensorBox)]


def _example(value: Any, descriptor: Any) -> Any:
    """A value that is traced as the real one will be. Nothing is learnt from a symbol's."""
    import sympy
    import torch

    if descriptor:
        _, (block, *_) = descriptor
        strides = [16] * (len(block) - 1) + [1]
        block = [int(size) for size in block]
        return TensorDescriptor(tinytriton.MockTensor(value.dtype), block, strides, block)
    if tensors_among({"": value}):
        return tinytriton.MockTensor(value.dtype)
    if isinstance(value, sympy.Number):
        return int(value) if value.is_integer else float(value)
    if isinstance(value, torch.SymBool | sympy.logic.boolalg.BooleanFunction | sympy.Rel):
        return True
    if isinstance(value, torch.SymInt | torch.SymFloat | sympy.Expr):
        return (
            3 if isinstance(value, torch.SymInt) or getattr(value, "is_integer", 0) is True else 0.5
        )
    return translated(value)
