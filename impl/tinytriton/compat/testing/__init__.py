"""Timing and comparing kernels, as `triton.testing` does."""

from tinytriton.compat.testing.hardware import (
    get_dram_gbps,
    get_max_simd_tflops,
    get_max_tensorcore_tflops,
    nvsmi,
)
from tinytriton.compat.testing.measure import assert_close, do_bench, do_bench_cudagraph
from tinytriton.compat.testing.report import Benchmark, Mark, perf_report

__all__ = [
    "Benchmark",
    "Mark",
    "assert_close",
    "do_bench",
    "do_bench_cudagraph",
    "get_dram_gbps",
    "get_max_simd_tflops",
    "get_max_tensorcore_tflops",
    "nvsmi",
    "perf_report",
]
