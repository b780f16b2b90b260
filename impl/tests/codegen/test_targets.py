"""Each target uses what it has, gives right results on the simulator, and assembles."""

import os
import re
import subprocess

import ml_dtypes
import numpy as np
import pytest

import tinytriton as triton
import tinytriton.language as tl
from tinytriton.codegen.ptx import compile_to_ptx
from tinytriton.codegen.toolchain import find_ptxas, release_of
from tinytriton.language.target_info import cuda_capability_geq, current_target
from tinytriton.options import DEFAULT_TARGETS, Target

OTHERS = [each for each in os.environ.get("OTHER_PTXAS", "").split(os.pathsep) if each]
FP8 = ml_dtypes.float8_e4m3fn
needs_ptxas = pytest.mark.skipif(not find_ptxas(), reason="ptxas is not installed")


def assembles(ptx, arch, folder, assemblers=()):
    """With the chosen ptxas and those others, where they are recent enough, and in silence."""
    (folder / "kernel.ptx").write_text(ptx)
    version = tuple(map(int, re.search(r"\.version (\d+)\.(\d+)", ptx).groups()))
    for ptxas in filter(None, [find_ptxas(), *assemblers]):
        if release_of(ptxas).newest_ptx >= version:
            command = [ptxas, f"-arch={arch}", "kernel.ptx", "-o", "kernel.cubin"]
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
            assert (done.returncode, done.stdout + done.stderr) == (0, ""), ptxas
            assert b"__cuda_syscall" not in (folder / "kernel.cubin").read_bytes()


def aligned(values, dtype):
    memory = np.zeros(values.size * np.dtype(dtype).itemsize + 16, np.uint8)
    array = memory[-memory.ctypes.data % 16 :][:-16].view(dtype).reshape(values.shape)
    array[:] = values
    return array


@triton.jit
def matmul(a, b, out, depth, M: tl.constexpr, N: tl.constexpr, EXACT: tl.constexpr):
    rows = tl.program_id(0) * M + tl.arange(0, M)[:, None]
    columns, inner = tl.arange(0, N)[None, :], tl.arange(0, 64)
    total = tl.zeros((M, N), tl.float32)
    for start in range(0, depth, 64):
        left = tl.load(a + rows * depth + start + inner[None, :])
        right = tl.load(b + columns * depth + start + inner[:, None])
        total = tl.dot(left, right, total, max_num_imprecise_acc=EXACT)
    tl.store(out + rows * N + columns, total)


def multiplied(arch, dtype, rows, columns, warps, exact=None, result=np.float16):
    """The variant that got the product right on the simulator."""
    rng = np.random.default_rng(0)
    a, b = (aligned(rng.integers(-2, 3, (n, 320)), dtype) for n in (2 * rows, columns))
    out = aligned(np.zeros((2 * rows, columns)), result)
    with triton.configure(backend="simulator", arch=arch, verify_ir=True):
        variant = matmul[(2,)](a, b, out, 320, rows, columns, exact, num_warps=warps)
    np.testing.assert_array_equal(out, a.astype(float) @ b.astype(float).T)
    return variant


PARTS = {
    "threads' copies": "cp.async.cg",
    "bulk loads": "global.mbarrier::complete_tx",
    "bulk stores": "bulk_group",
    "multicast": ".multicast::cluster",
    "handover": "setmaxnreg",
    "wgmma": "wgmma",
}
BULK = {"bulk loads", "bulk stores", "handover"}


@pytest.mark.parametrize(
    ("arch", "parts"),
    [
        ("sm_80", {"threads' copies"}),
        ("sm_86", {"threads' copies"}),
        ("sm_90a", BULK | {"multicast", "wgmma"}),
        ("sm_100a", BULK | {"multicast"}),
        ("sm_120a", BULK),
    ],
)
def test_a_matmul_uses_what_the_chip_has(arch, parts, tmp_path):
    variant = multiplied(arch, np.float16, 128, 256, 8)
    assert {name for name, text in PARTS.items() if text in variant.asm["ptx"]} == parts
    assert variant.metadata.shared <= (99 if arch in ("sm_86", "sm_120a") else 227) * 1024
    # An LLVM that ignored these would still give PTX that assembles.
    assert f".maxntid {variant.thread_ir.launch.threads}" in variant.asm["ptx"]
    assert (".reqnctapercluster 2" in variant.asm["ptx"]) == ("multicast" in parts)
    assert (".maxnreg 168" in variant.asm["ptx"]) == ("handover" in parts)
    assert ".local" not in variant.asm["ptx"]  # a copy of a tensor map is of no use
    assembles(variant.asm["ptx"], arch, tmp_path, OTHERS[:1])


@pytest.mark.parametrize(
    ("arch", "exact", "factors"),
    [
        ("sm_86", None, "f16"),
        ("sm_89", None, "e4m3"),
        ("sm_89", 32, "f16"),  # Ada's fp8 sums have 13 bits
        ("sm_100a", None, "f16"),
        ("sm_120a", None, "e4m3"),
    ],
)
def test_fp8_goes_to_the_tensor_cores_that_take_it(arch, exact, factors, tmp_path):
    ptx = multiplied(arch, FP8, 64, 64, 4, exact).asm["ptx"]
    assert set(re.findall(r"mma.sync\S*row.col.f32.(\w+)", ptx)) == {factors}
    assert ("cvt.rn.f16x2.e4m3x2" in ptx) == (factors == "f16" and arch != "sm_86")
    assembles(ptx, arch, tmp_path, OTHERS[:1])


@pytest.mark.parametrize("result", [np.float16, np.float32])
@pytest.mark.parametrize("shape", [(64, 16, 16), (64, 128, 16), (256, 32, 4)], ids=str)
def test_warps_store_their_own_patches_in_bulk(shape, result):
    variant = multiplied("sm_100a", np.float16, *shape, result=result)
    names = [op.name for op in variant.thread_ir.body.walk()]
    assert "tma_store" in names and "load_shared" not in names


@triton.jit
def guarded(x, out):
    tl.extra.cuda.gdc_wait()
    value = tl.load(x)
    if cuda_capability_geq(10):
        text: tl.constexpr = (
            "{ .reg .b8 t; cvt.rn.satfinite.e2m1x2.f32 t, $1, $1; cvt.u32.u8 $0, t; }"
        )
    elif cuda_capability_geq(8, 9):
        text: tl.constexpr = (
            "{ .reg .b16 t; cvt.rn.satfinite.e4m3x2.f32 t, $1, $1; cvt.u32.u16 $0, t; }"
        )
    elif cuda_capability_geq(8, 6):
        text: tl.constexpr = "max.xorsign.abs.f32 $0, $1, $1;"
    else:
        text: tl.constexpr = "mov.b32 $0, $1;"
    tl.store(out, tl.inline_asm_elementwise(text, "=r,r", [value], tl.int32, True, 1))
    tl.store(out + 1, current_target().arch * 1000)


@pytest.mark.parametrize("arch", DEFAULT_TARGETS)
def test_assembly_that_is_guarded_by_the_target_assembles(arch, tmp_path):
    with triton.configure(backend="simulator", arch=arch.removesuffix("a")):
        ptx = guarded.warmup(tl.float32, tl.int32).asm["ptx"]
    assert f".target {arch}\n" in ptx and re.sub(r"\D", "", arch) + "000;" in ptx
    assert ("griddepcontrol.wait" in ptx) == (not arch.startswith("sm_8"))
    assembles(ptx, arch, tmp_path, OTHERS)


@triton.jit
def fences(x):
    text: tl.constexpr = "fence.acquire.gpu; mov.b32 $0, $1;"  # from PTX 8.6
    tl.store(x, tl.inline_asm_elementwise(text, "=r,r", [tl.load(x)], tl.float32, True, 1))


@needs_ptxas
def test_assembly_gets_the_version_of_ptx_that_it_needs():
    with triton.configure(backend="simulator", arch="sm_90a"):
        ptx = fences.warmup(tl.float32).asm["ptx"]
    assert ".version {}.{}\n".format(*release_of(find_ptxas()).newest_ptx) in ptx


@needs_ptxas
@pytest.mark.parametrize(
    ("capability", "arch", "parts"),
    [((8, 8), "sm_88", {"threads' copies"}), ((13, 0), "sm_130a", BULK - {"handover"})],
)
def test_an_unknown_chip_gets_its_name_and_only_what_is_sure(capability, arch, parts, monkeypatch):
    monkeypatch.setitem(DEFAULT_TARGETS, "sm_90a", Target.of(capability))
    variant = multiplied("sm_90a", np.float16, 128, 128, 8)
    ptx = compile_to_ptx(variant.llvm_ir, variant.options)  # ptxas may not know it either
    major, minor = release_of(find_ptxas()).newest_ptx
    assert f".version {major}.{minor}\n.target {arch}\n" in ptx
    assert {name for name, text in PARTS.items() if text in ptx} == parts
