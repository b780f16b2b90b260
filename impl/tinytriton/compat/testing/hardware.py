"""A GPU's peak rates, from its clocks and NVIDIA's published widths."""

from __future__ import annotations

import subprocess
from collections.abc import Sequence
from typing import Any

from tinytriton.runtime.arrays import element_of
from tinytriton.runtime.cuda.device import Device, current_device, get_device, has_gpu

# Dense fp16 operations per clock and multiprocessor. The smaller chips of each family do 1024.
_TENSOR_OPERATIONS = {(8, 0): 2048, (9, 0): 4096, (10, 0): 8192}


def nvsmi(attrs: Sequence[str]) -> list[int]:
    """Whole-number readings of the first GPU, by nvidia-smi's names, such as `clocks.sm`."""
    query = f"--query-gpu={','.join(attrs)}"
    command = ["nvidia-smi", "--id=0", query, "--format=csv,noheader,nounits"]
    return [int(float(word)) for word in subprocess.check_output(command, text=True).split(",")]


def get_dram_gbps(device: int | None = None) -> float:
    properties = _device(device).properties
    return 2 * properties["mem_clock_rate"] * properties["mem_bus_width"] / 8e6


def get_max_tensorcore_tflops(dtype: Any, clock_rate: float, device: int | None = None) -> float:
    """The clock rate is in kHz."""
    gpu = _device(device)
    operations = _TENSOR_OPERATIONS.get(gpu.capability, 1024) * 16 / element_of(dtype).bits
    return operations * gpu.properties["multiprocessor_count"] * clock_rate / 1e9


def get_max_simd_tflops(dtype: Any, clock_rate: float, device: int | None = None) -> float:
    """The clock rate is in kHz."""
    gpu = _device(device)
    lanes = 64 if gpu.capability == (8, 0) else 128
    operations = 2 * lanes * 32 / max(element_of(dtype).bits, 16)
    return operations * gpu.properties["multiprocessor_count"] * clock_rate / 1e9


def _device(ordinal: int | None) -> Device:
    return get_device(current_device() if ordinal is None and has_gpu() else ordinal or 0)
