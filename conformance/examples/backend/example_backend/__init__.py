"""A backend from another package. After `pip install .` here: `tilespec run --backend example`.

It stands for an implementation with memory of its own. TinyTriton's interpreter does the computing.
"""

from pathlib import Path

import numpy as np

import tinytriton
from tilespec import Backend, Launch, LaunchError, load_kernel


class Example(Backend):
    implementation = "tinytriton"  # what `import triton` means in a case
    expected_failures = Path(__file__).with_name("expected-failures.yaml")

    def capabilities(self) -> frozenset[str]:
        return frozenset(["checked-memory"])

    def launch(self, launch: Launch) -> None:
        memory = [buffer.copy() for buffer in launch.buffers]
        arguments = launch.relocated(
            lambda array, index, offset: np.ndarray(
                array.shape, array.dtype, memory[index], offset, array.strides
            )
        )
        try:
            load_kernel(launch.kernel, self.implementation)[launch.grid](**arguments)
        except tinytriton.KernelError as error:
            raise LaunchError(error.phase, str(error)) from error
        for buffer, result in zip(launch.buffers, memory, strict=True):
            buffer[:] = result
