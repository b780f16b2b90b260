"""Timing and comparing kernels, as `triton.testing` does."""

from tinytriton.compat.testing.hardware import (
    get_dram_gbps,
    get_max_simd_tflops,
    get_max_tensorcore_tflops,
    nvsmi,
)
from tinytriton.compat.testing.measure import (
    assert_close,
    cuda_graph_without_gc,
    do_bench,
    do_bench_cudagraph,
)
from tinytriton.compat.testing.report import Benchmark, Mark, perf_report

__all__ = [
    "Benchmark",
    "Mark",
    "assert_close",
    "cuda_graph_without_gc",
    "do_bench",
    "do_bench_cudagraph",
    "do_bench_cudagraph_proton",
    "do_bench_proton",
    "get_dram_gbps",
    "get_max_simd_tflops",
    "get_max_tensorcore_tflops",
    "nvsmi",
    "perf_report",
]

# There is no Proton, so these time with CUDA events too.
do_bench_proton, do_bench_cudagraph_proton = do_bench, do_bench_cudagraph
