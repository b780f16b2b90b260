"""A workload's inputs with the large random arrays left undrawn.

Drawing them on the host would take longer than timing the kernel. A placeholder has an array's
shape, strides and address, but its pages are never touched: the device draws the values.
"""

from __future__ import annotations

import functools
import itertools
import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tilebench.workloads import Workload
from tilespec import Instance
from tilespec.arrays import map_arrays
from tilespec.host_calls import HostCall
from tilespec.references import parse_reference
from tilespec.schema import ArrayInput

ALIGNMENT = 512  # that of PyTorch's allocations
_ONLY_THE_LAYOUT = re.compile(
    r"\b(strides|len)\(\w+\)|\b\w+\.(shape|size|ndim|nbytes|itemsize|dtype|strides)\b"
)


class Sketch(Instance):
    """An instance whose random arrays are placeholders."""

    def _array(self, name: str, written: ArrayInput, names: Mapping[str, Any]) -> NDArray[Any]:
        if written.value is not None:
            return super()._array(name, written, names)
        shape, dtype = self._shape_and_dtype(written, names, "inputs", name)
        assert shape is not None
        return placeholder(shape, np.dtype(np.float32) if dtype is None else dtype)


def placeholder(shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    size = math.prod(shape) * dtype.itemsize
    memory = np.zeros(size + ALIGNMENT, np.uint8)
    start = -memory.ctypes.data % ALIGNMENT
    return memory[start : start + size].view(dtype).reshape(shape)


def undrawn(instance: Instance) -> list[str]:
    """The inputs that are placeholders."""
    inputs = instance.case.spec.inputs if isinstance(instance, Sketch) else {}
    return [
        n for n, given in inputs.items() if isinstance(given, ArrayInput) and given.value is None
    ]


@functools.lru_cache(maxsize=2)
def sketch(workload: Workload) -> Instance:
    """A Sketch if nothing on the host needs the random values, else an ordinary instance."""
    case, first = workload.case(), next(iter(workload.configs().values()))
    benchmark, outputs = case.spec.benchmark, case.spec.outputs
    assert benchmark is not None
    judged_on_device = (benchmark.reference or benchmark.baseline) and all(
        case.call
        or name in case.spec.inputs
        or (output.shape is not None and output.dtype is not None)
        for name, output in outputs.items()
    )
    # A function takes its arguments by name, and a gradient that flows in is read on the host.
    is_plain = not any(
        parse_reference(_written(written)) or (case.call and name.startswith("grad_"))
        for name, written in case.spec.inputs.items()
    )
    instance = Sketch(case, first)
    if judged_on_device and is_plain and not _reads_placeholders(instance):
        return instance
    return Instance(case, first)


def _written(given: Any) -> Any:
    return given.value if isinstance(given, ArrayInput) else given


def _reads_placeholders(instance: Sketch) -> bool:
    inputs, blank = instance.inputs, undrawn(instance)
    for name, written in instance.case.spec.inputs.items():
        text = str(_written(written))
        if set(blank) & set(re.findall(r"\w+", _ONLY_THE_LAYOUT.sub("", text))):
            own = _arrays_in(inputs.get(name))
            drawn = [array for other in blank for array in _arrays_in(inputs[other])]
            if not (own and all(any(np.may_share_memory(a, b) for b in drawn) for a in own)):
                return True
            blank.append(name)  # a view of one
    return False


def host_arrays(instance: Instance) -> dict[str, NDArray[Any]]:
    """Every array of a launch. Those that are only written to are placeholders, and those inside
    a tuple or a descriptor have names such as `pair[0]`."""
    arrays = {}
    for name, value in instance.inputs.items():
        if isinstance(value, np.ndarray):
            arrays[name] = value
        else:
            arrays |= {f"{name}[{index}]": each for index, each in enumerate(_arrays_in(value))}
    returned = HostCall(instance).returns if instance.case.call else []
    outputs = [name for name in instance.case.spec.outputs if name not in (*arrays, *returned)]
    return arrays | {name: placeholder(*instance.output_layout(name)) for name in outputs}


def nest(instance: Instance, arrays: Mapping[str, Any]) -> dict[str, Any]:
    """What stands for `host_arrays`, with the tuples and descriptors put together again."""

    def rebuilt(name: str) -> Any:
        indices = itertools.count()
        return map_arrays(instance.inputs[name], lambda _: arrays[f"{name}[{next(indices)}]"])

    return {**arrays, **{n: rebuilt(n) for n in instance.inputs if f"{n}[0]" in arrays}}


def _arrays_in(value: Any) -> list[NDArray[Any]]:
    found: list[NDArray[Any]] = []
    map_arrays(value, found.append)
    return found


def whole_of(array: NDArray[Any]) -> NDArray[Any]:
    """The array whose memory this one is a view of, or itself."""
    owner: Any = array
    while (owner := getattr(owner, "base", None)) is not None:
        array = owner if isinstance(owner, np.ndarray) else array
    return array
