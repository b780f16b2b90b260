"""Triton's variables, knobs and launch options that change results."""

import llvmlite.binding as llvm
import numpy as np
import pytest
from runtime_support import add, fresh, matmul

import tinytriton as triton
import tinytriton.language as tl
from tinytriton import knobs
from tinytriton.language.extra import libdevice

BACKENDS = triton.backends_available()
SCALE = 3


@triton.jit
def product(a, b, out, BATCH: tl.constexpr, GIVEN: tl.constexpr = None, TF32: tl.constexpr = None):
    at = tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)[None, :]
    if BATCH > 1:
        at = tl.arange(0, BATCH)[:, None, None] * 1024 + at[None, :, :]
    tl.store(out + at, tl.dot(tl.load(a + at), tl.load(b + at), None, GIVEN, TF32))


def term(batch=1, **constants):
    """What a dot makes of 4097, which tf32 cuts to 4096."""
    a = np.full((batch, 32, 32), 4097, np.float32)
    product[(1,)](a, np.ones_like(a), out := np.zeros_like(a), batch, **constants)
    [only] = np.unique(out)
    return only / 32


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("batch", [1, 2])
def test_the_default_precision_of_a_dot(backend, batch, monkeypatch):
    monkeypatch.setenv("TINYTRITON_BACKEND", backend)
    tf32 = 4097 if backend == "cpu" else 4096  # a CPU gains nothing by cutting the operands
    for setting, expected in [("", tf32), ("ieee", 4097), ("tf32", tf32), ("tf32x3", 4097)]:
        monkeypatch.setenv("TRITON_F32_DEFAULT", setting)
        assert term(batch) == expected


def test_it_yields_to_input_precision_but_not_to_allow_tf32(monkeypatch):
    monkeypatch.setenv("TRITON_F32_DEFAULT", "ieee")
    assert (term(GIVEN="tf32"), term(TF32=True)) == (4096, 4097)


def test_a_knob_holds_for_its_scope():
    with knobs.language.scope():
        knobs.language.fp32_default = "ieee"
        knobs.language.default_fp_fusion = False
        assert term() == 4097 and knobs.language.default_fp_fusion is False
    assert (term(), knobs.language.fp32_default) == (4096, None)
    assert knobs.language.default_fp_fusion is True


@triton.jit
def square_less_one(x):
    tl.store(x, tl.load(x) * tl.load(x) - 1)


@pytest.mark.parametrize("backend", BACKENDS[1:])
@pytest.mark.parametrize(
    "variables, options, fused",
    [
        ({}, {}, True),
        ({"TRITON_DEFAULT_FP_FUSION": "0"}, {}, False),
        ({"TRITON_DEFAULT_FP_FUSION": "0"}, {"enable_fp_fusion": True}, True),
        ({"PTXAS_OPTIONS": "-O3 --fmad=false"}, {}, False),
        ({}, {"ptx_options": "--fmad false"}, False),
    ],
)
def test_fusion(backend, variables, options, fused, monkeypatch):
    for variable, value in (variables | {"TINYTRITON_BACKEND": backend}).items():
        monkeypatch.setenv(variable, value)
    square_less_one[(1,)](x := np.float32([1 + 2**-13]), **options)
    assert x[0] == 2**-12 + fused * 2**-26


@pytest.mark.parametrize(
    "variable, value, has_wgmma",
    [
        ("TRITON_OVERRIDE_ARCH", "sm90", True),
        ("TRITON_OVERRIDE_ARCH", "sm86", False),
        ("DISABLE_MMA_V3", "1", False),
    ],
)
def test_the_instruction_set(variable, value, has_wgmma, monkeypatch):
    monkeypatch.setenv(variable, value)
    with triton.configure(backend="simulator"):
        kernel = matmul.warmup(tl.float16, tl.float16, tl.float32, 64, 64, 64, 64)
    assert ("wgmma" in kernel.asm["thread"]) == has_wgmma


def test_another_libdevice(tmp_path, monkeypatch):
    @triton.jit
    def kernel(x):
        tl.store(x, libdevice.tanh(tl.load(x)))

    def library(name, result):
        text = f"define float @__nv_tanhf(float %x) {{ ret float {result} }}"
        (tmp_path / name).write_bytes(llvm.parse_assembly(text).as_bitcode())
        return str(tmp_path / name)

    def ptx(**options):
        with triton.configure(backend="cuda"):
            return kernel.warmup(tl.float32, **options).asm["ptx"]

    three, five = (str(np.float32(n).view(np.int32)) for n in (3, 5))
    monkeypatch.setenv("TRITON_LIBDEVICE_PATH", library("three.bc", 3.0))
    assert three in ptx() or "0f40400000" in ptx()
    chosen = ptx(extern_libs={"libdevice": library("five.bc", 5.0)})
    assert five in chosen or "0f40A00000" in chosen
    (tmp_path / "text.bc").write_text("no bitcode")
    with pytest.raises(triton.KernelError, match=r"text\.bc is not LLVM bitcode"):
        ptx(extern_libs={"libdevice": tmp_path / "text.bc"})


def test_plain_globals_on_request(monkeypatch):
    @triton.jit
    def kernel(x):
        tl.store(x, SCALE)

    x = np.zeros(1, np.int32)
    with pytest.raises(triton.KernelError, match="plain global"):
        kernel[(1,)](x)
    monkeypatch.setenv("TRITON_ALLOW_NON_CONSTEXPR_GLOBALS", "1")
    for value in (3, 4):
        monkeypatch.setitem(globals(), "SCALE", value)
        kernel[(1,)](x)
        assert x[0] == value


@pytest.mark.parametrize(
    "variable, value",
    [
        ("TRITON_F32_DEFAULT", "ieee"),
        ("TRITON_DEFAULT_FP_FUSION", "0"),
        ("TRITON_OVERRIDE_ARCH", "sm80"),
        ("TRITON_LIBDEVICE_PATH", __file__),
        ("PTXAS_OPTIONS", "--fmad=false"),
        ("DISABLE_MMA_V3", "1"),
    ],
)
def test_a_warm_launch_on_the_mock_gpu_sees_a_change(gpu, variable, value, monkeypatch):
    kernel, x = fresh(add), gpu.tensor([0] * 64)
    before = {kernel[(1,)](x, x, x, 64).hash for _ in range(3)}
    assert kernel.shortcuts.repeater
    monkeypatch.setenv(variable, value)
    assert kernel[(1,)](x, x, x, 64).hash not in before


@pytest.mark.parametrize(
    "variable, value",
    [
        ("TRITON_F32_DEFAULT", "fp32"),
        ("TRITON_OVERRIDE_ARCH", "sm75"),
        ("TRITON_LIBDEVICE_PATH", "/no/such.bc"),
    ],
)
def test_a_value_that_means_nothing_is_refused(variable, value, monkeypatch):
    monkeypatch.setenv(variable, value)
    with pytest.raises(triton.SettingsError, match=f"{variable} cannot be '{value}'"):
        term()


def test_overriding_the_ir_is_not_ignored_in_silence(monkeypatch):
    monkeypatch.setenv("TRITON_KERNEL_OVERRIDE", "1")
    with pytest.warns(RuntimeWarning, match="TRITON_KERNEL_OVERRIDE"):
        term()
