"""Gluon, with upstream Triton and without."""

import importlib.metadata
import subprocess
import sys
from pathlib import Path

import pytest

import tinytriton

HERE = Path(__file__).parent


def run(script):
    command = [sys.executable, "-m", "tinytriton", "run", "--", "-c", script]
    done = subprocess.run(command, cwd=HERE, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
    return done


def test_without_upstream_it_imports_and_a_launch_is_refused():
    script = """if True:
        import sys, triton
        sys.modules["triton"] = None
        from gluon_kernels import clamp, gluon, tuned
        layout = gluon.nvidia.hopper.TensorDescriptor.from_tensor(None)
        for launch in (clamp[(1,)], tuned[(1,)], tuned.warmup):
            try:
                launch(layout, None, 5)
            except triton.KernelError as error:
                print(error.kind, error.message, error.hint)
    """
    said = run(script).stdout.splitlines()
    assert len(said) == 3 and len(set(said)) == 1
    assert said[0].startswith("unsupported clamp is written in Gluon") and "pip install" in said[0]


needs_upstream = pytest.mark.skipif(
    not any(importlib.metadata.distributions(name="triton")), reason="needs upstream Triton"
)


@needs_upstream
def test_upstream_compiles_it_after_one_warning():
    script = """if True:
        import torch, triton.language as tl
        from gluon_kernels import clamp, tuned
        from mock_machine import mock_upstreams_driver
        mock_upstreams_driver()
        first = clamp.warmup(torch.float32, torch.float32, 5, tl.float16, 128, grid=(1,))
        for kernel in (first, *tuned.warmup(torch.float32, torch.float32, 5, grid=(1,))):
            ptx = kernel.asm["ptx"]
            print(type(kernel).__module__, "max.NaN.f32" in ptx, "f16" in ptx)
        import gluon_kernels, triton
        print(gluon_kernels.VERSION, triton.__version__)
    """
    done = run(script)
    expected = [f"triton.compiler.compiler True {is_half}" for is_half in (True, False, False)]
    theirs = importlib.metadata.version("triton").partition("+")[0]
    assert done.stdout.splitlines() == [*expected, f"{theirs} {tinytriton.__version__}"]
    assert done.stderr.count("Gluon kernels run on upstream Triton") == 1


@needs_upstream
@pytest.mark.skipif("cuda" not in tinytriton.backends_available(), reason="needs a GPU")
def test_upstream_runs_and_tunes_it():
    script = """if True:
        import torch, triton, triton.language as tl
        from gluon_kernels import clamp, tuned
        x = torch.randn(1000, device="cuda") * 3
        plain, best = torch.zeros_like(x), torch.zeros_like(x)
        clamp[(8,)](x, plain, 1000, tl.float32, 128)
        tuned[lambda meta: (triton.cdiv(1000, meta["BLOCK"]),)](x, best, 1000)
        print([torch.equal(each, (2 * x).clamp(min=2.5)) for each in (plain, best)])
    """
    assert run(script).stdout == "[True, True]\n"
