"""The kernels that Inductor writes, on our compiler."""

import subprocess
import sys
from pathlib import Path

import pytest

torch = pytest.importorskip("torch")

from pytorch_support import DEVICE, compiled, randn  # noqa: E402
from torch import nn  # noqa: E402
from torch.testing import assert_close  # noqa: E402

import tinytriton  # noqa: E402
import tinytriton.language as tl  # noqa: E402
from tinytriton.codegen.toolchain import find_ptxas  # noqa: E402


def test_a_model_trains(launched):
    layers = nn.Embedding(20, 16), nn.LayerNorm(16), nn.Linear(16, 32), nn.GELU(), nn.Linear(32, 20)
    model, tokens = nn.Sequential(*layers).to(DEVICE), torch.randint(20, (12,), device=DEVICE)

    def loss(tokens):
        return nn.functional.cross_entropy(model(tokens), tokens)

    expected = loss(tokens)
    got = compiled(loss)(tokens)
    forward = len(launched)
    assert_close(got, expected)
    assert_close(*(torch.autograd.grad(x, [*model.parameters()]) for x in (got, expected)))
    assert len(launched) > forward > 2


def test_deep_calls_take_no_new_pages_while_inductor_compiles():
    resource, faults = pytest.importorskip("resource"), []

    def descend(depth):
        return depth and descend(depth - 1)

    def probe(_graph):
        before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
        for _ in range(1000):
            descend(300)  # more than one of CPython's blocks holds
        faults.append(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before)

    x = randn(8).requires_grad_()
    compiled(torch.sin, options={"post_grad_custom_post_pass": probe})(x).sum().backward()
    assert_close(x.grad, x.cos())
    assert len(faults) == 2 and max(faults) < 500  # forward and backward


@pytest.mark.parametrize("backend", ["interpreter", "simulator"])
def test_reductions_scans_and_sorts_with_dynamic_shapes(backend, launched):
    def function(x):
        return x.cumsum(1), x.var(1), x.argmax(1), x.softmax(0), x[:, :5].sort(1).indices

    fast = compiled(function, dynamic=True)
    with tinytriton.configure(backend=backend):
        for shape in (3, 40), (6, 75):
            x = randn(*shape)
            assert_close(fast(x), function(x))
    assert launched


def test_a_matmul_template_with_an_epilogue(launched):
    options = {"max_autotune": True, "max_autotune_gemm_backends": "TRITON"}
    options["test_configs.max_mm_configs"] = 2
    a, b = randn(40, 32), randn(32, 24)
    assert_close(compiled(lambda a, b: (a @ b).relu(), options=options)(a, b), (a @ b).relu())
    assert launched[-1].startswith("triton_tem_")


def test_flex_attention_trains_on_hoppers_schedules(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    script = Path(__file__).with_name("flex_on_host.py")
    done = subprocess.run([sys.executable, script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    forward, backward = (set(line.split()) for line in done.stdout.splitlines())
    assert {"tma", "tma-guards", "wgmma"} <= forward
    assert {"tma", "tma-store", "producer-copies", "wgmma"} <= backward


def test_an_index_out_of_range_is_reported():
    x, index = torch.ones(4), torch.tensor([1, 7])
    with pytest.raises(tinytriton.KernelError, match="index out of bounds"):
        compiled(lambda x, index: x[index] + 1)(x, index)


def test_what_we_cannot_serve_is_refused_with_the_way_out(monkeypatch):
    with pytest.raises(Exception, match=r"cannot be launched from C.*default backend"):
        compiled(torch.sin, options={"cpp_wrapper": True})(randn(2))
    monkeypatch.setattr(torch, "__version__", "2.99.0")
    with pytest.raises(Exception, match=r"this is 2\.99\.0.*TINYTRITON_ANY_TORCH=1"):
        compiled(torch.sin)(randn(2))


@pytest.mark.parametrize("dynamic", [False, True])
def test_later_steps_stay_off_the_general_path(dynamic, monkeypatch):
    from tinytriton.runtime.launch import Call

    def model(x):
        return (x * 2).softmax(1).sum(0)

    monkeypatch.setenv("TINYTRITON_BACKEND", DEVICE)
    fast, general, run = compiled(model, dynamic=dynamic), [], Call.run
    for _ in range(2):  # a process's first launch only learns the class of tensors
        fast(randn(6, 50))
    monkeypatch.setattr(Call, "run", lambda *args: general.append(args) or run(*args))
    for rows in (6, 6, 6, 10, 14) if dynamic else (6, 6, 6):
        assert_close(fast(x := randn(rows, 50)), model(x))
    assert not general


@tinytriton.jit
def row_sums(in_ptr0, out_ptr0, xnumel, r0_numel, XBLOCK: tl.constexpr, R0_BLOCK: tl.constexpr):
    rows = tl.program_id(0) * XBLOCK + tl.arange(0, XBLOCK)
    total = tl.zeros((XBLOCK, R0_BLOCK), tl.float32)
    for first in range(0, r0_numel, R0_BLOCK):
        total += tl.load(in_ptr0 + rows[:, None] * r0_numel + first + tl.arange(0, R0_BLOCK))
    tl.store(out_ptr0 + rows, tl.sum(total, 1))


def test_a_worker_also_compiles_the_narrower_configs_that_many_registers_call_for():
    from torch._inductor.runtime import hints, triton_heuristics

    if not find_ptxas():
        pytest.skip("needs ptxas")
    limits = {"regs_per_multiprocessor": 65536, "max_threads_per_multi_processor": 2048}
    h100 = hints.DeviceProperties("cuda", 0, 132, cc=90, major=9, warp_size=32, **limits)
    types = dict(zip(row_sums.arg_names, ["*fp32"] * 2 + ["i32"] * 2, strict=False))
    types |= dict.fromkeys(["XBLOCK", "R0_BLOCK"], "constexpr")
    tuner = triton_heuristics.CachingAutotuner(
        row_sums,
        {"signature": types, "device": h100, "constants": {}, "configs": [{}]},
        [tinytriton.Config({"XBLOCK": 1, "R0_BLOCK": 4096}, num_warps=4)],
        save_cache_hook=None,
        mutated_arg_names=[],
        optimize_mem=False,
        heuristic_type=hints.HeuristicType.REDUCTION,
        size_hints={"x": 2**16, "r0_": 2**14},
    )
    tuner.precompile(warm_cache_only=True)
    widths = [result.config.kwargs["R0_BLOCK"] for result in tuner.compile_results]
    assert widths[:2] == [4096, 2048] and not tuner.launchers
