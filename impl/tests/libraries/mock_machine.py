"""Makes PyTorch, vLLM and either compiler believe in an H100, for as long as the process lives."""

import ctypes
import importlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

PROPERTIES = SimpleNamespace(
    name="NVIDIA H100 80GB HBM3",
    gcnArchName="gfx942",  # vLLM asks in its modules for AMD GPUs, whose kernels count too
    major=9,
    minor=0,
    multi_processor_count=132,
    total_memory=80 << 30,
    shared_memory_per_block_optin=232_448,
    max_threads_per_multi_processor=2048,
    regs_per_multiprocessor=65_536,
    L2_cache_size=50 << 20,
    warp_size=32,
)


def pretend_h100(compiler):
    if compiler == "tinytriton":
        mock_our_driver()
    mock_pytorch()
    if compiler == "triton":
        mock_upstreams_driver()
    load_empty_libcuda()
    import vllm.platforms

    vllm.platforms.builtin_platform_plugins["cuda"] = lambda: "vllm.platforms.cuda.CudaPlatform"


def mock_our_driver():
    sys.path.append(str(Path(__file__).parent.parent / "runtime"))
    from mock_driver import MockDriver

    import tinytriton
    from tinytriton.runtime.cuda import device

    driver = MockDriver()
    device.api = lambda: driver
    tinytriton.redirect_imports()


def mock_upstreams_driver(backend="cuda", arch=90, warp_size=32):
    """Enough for upstream to compile."""
    triton = importlib.__import__("triton")  # even where imports are redirected
    limits = {"max_shared_mem": PROPERTIES.shared_memory_per_block_optin}
    driver = SimpleNamespace(
        get_current_target=lambda: triton.backends.compiler.GPUTarget(backend, arch, warp_size),
        get_current_device=lambda: 0,
        get_current_stream=lambda device: 0,
        utils=SimpleNamespace(get_device_properties=lambda device: limits),
    )
    triton.runtime.driver.set_active(driver)


def mock_pytorch():
    import torch

    answers = {"is_available": True, "is_initialized": True, "is_bf16_supported": True}
    answers |= {"device_count": 1, "current_device": 0, "get_device_properties": PROPERTIES}
    answers |= {"get_device_capability": (9, 0), "get_device_name": PROPERTIES.name}
    for name, answer in answers.items():
        setattr(torch.cuda, name, lambda *args, answer=answer, **kwargs: answer)
    torch._C._cuda_getCurrentRawStream = lambda device: 0


def load_empty_libcuda():
    """vLLM's extensions link to the driver. Loading them registers ops, and calls none of it."""
    with tempfile.TemporaryDirectory() as folder:
        path = os.path.join(folder, "libcuda.so.1")
        command = ["cc", "-shared", "-Wl,-soname,libcuda.so.1", "-x", "c", os.devnull, "-o", path]
        subprocess.run(command, check=True)
        ctypes.CDLL(path, os.RTLD_GLOBAL)
    sys.setdlopenflags(os.RTLD_LAZY)
