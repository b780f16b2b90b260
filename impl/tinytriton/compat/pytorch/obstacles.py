"""Why a graph cannot hold a launch."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import tinytriton
from tinytriton.compat.pytorch import choice
from tinytriton.compat.pytorch.imports import bare
from tinytriton.compat.pytorch.sources import is_literal, standalone
from tinytriton.compat.pytorch.writes import Described, colliding_writes


def example_of(variable: Any) -> Any:
    """The fake tensor, or the symbol, that Dynamo traces with. None if there is none."""
    from torch._dynamo.variables import SymNodeVariable, TensorVariable

    if isinstance(variable.realize(), TensorVariable | SymNodeVariable):
        return variable.as_proxy().node.meta["example_value"]
    if hasattr(variable, "get_tensor") and hasattr(variable, "block_shape"):
        block = variable.block_shape.as_python_constant()
        return Described(example_of(variable.get_tensor()), block)
    return None


def why_writes_collide(kernel: Any, arguments: Mapping[str, Any]) -> str | None:
    """PyTorch gives each written argument a copy of its own, so one would undo the other."""
    if names := colliding_writes(kernel, arguments):
        return (
            f"{bare(kernel).__name__} writes {' and '.join(f'`{name}`' for name in names)}, "
            "which may share memory, and a graph cannot hold that"
        )
    return None


def why_not_captured(kernel: Any, constants: Mapping[str, Any]) -> str | None:
    """What would be lost on the way through a graph and Inductor's generated source."""
    import torch._inductor.config

    function = bare(kernel)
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
