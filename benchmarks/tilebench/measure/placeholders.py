"""A workload's inputs with the large random arrays left undrawn.

Drawing them on the host would take longer than timing the kernel. A placeholder has an array's
shape, strides and address, but its pages are never touched: the device draws the values.
"""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tilebench.workloads import Workload
from tilespec import Instance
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
        name in case.spec.inputs or (output.shape is not None and output.dtype is not None)
        for name, output in outputs.items()
    )
    instance = Sketch(case, first)
    if judged_on_device and not _reads_placeholders(instance):
        return instance
    return Instance(case, first)


def _reads_placeholders(instance: Sketch) -> bool:
    inputs, blank = instance.inputs, undrawn(instance)
    for name, written in instance.case.spec.inputs.items():
        text = str(written.value if isinstance(written, ArrayInput) else written)
        if set(blank) & set(re.findall(r"\w+", _ONLY_THE_LAYOUT.sub("", text))):
            if not any(np.may_share_memory(inputs[name], inputs[other]) for other in blank):
                return True
            blank.append(name)  # a view of one
    return False


def host_arrays(instance: Instance) -> dict[str, NDArray[Any]]:
    """Every array of a launch. Those that are only written to are placeholders."""
    arrays = {n: value for n, value in instance.inputs.items() if isinstance(value, np.ndarray)}
    outputs = [name for name in instance.case.spec.outputs if name not in arrays]
    return arrays | {name: placeholder(*instance.output_layout(name)) for name in outputs}
