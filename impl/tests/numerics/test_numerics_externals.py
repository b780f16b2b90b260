"""libdevice and inline PTX, against values worked out by hand from NVIDIA's descriptions."""

import numpy as np
import pytest
from numpy import float16, float32, float64, inf, int8, int32, nan, uint8, uint32

from tinytriton.errors import KernelError
from tinytriton.ir.core import Op
from tinytriton.ir.types import F16, F32, F64, I32, I64, U8, U16, U32, Type
from tinytriton.numerics import evaluate, evaluate_asm

ULP = 2.0**-23
F32_MAX = float(np.finfo(float32).max)


def assert_same(actual, expected):
    expected = np.broadcast_to(np.array(expected, actual.dtype), actual.shape)
    np.testing.assert_array_equal(actual, expected)
    assert ((np.signbit(actual) == np.signbit(expected)) | np.isnan(expected)).all()


@pytest.mark.parametrize(
    ("symbol", "operands", "element", "expected"),
    [
        ("fadd_ru", [float32([1, -1]), float32(1e-30)], F32, [1 + ULP, -1 + ULP / 2]),
        ("fadd_rd", [float32([1, 1]), float32([-1e-30, -1])], F32, [1 - ULP / 2, -0.0]),
        ("fmul_rz", [float32([1e30, -1e30, inf]), float32(1e30)], F32, [F32_MAX, -F32_MAX, inf]),
        ("fmul_ru", [float32([1e-30, -1e-30]), float32(1e-30)], F32, [2.0**-149, -0.0]),
        ("ddiv_ru", [float64([1, 1]), float64([3, 0])], F64, [np.nextafter(1 / 3, 1), inf]),
        ("dsqrt_rd", [float64([2, 4, -1])], F64, [np.nextafter(2**0.5, 0), 2, nan]),
        ("fmaf_rd", [float32([1 + ULP]), float32(1 + ULP), float32(0)], F32, 1 + 2 * ULP),
        ("int2float_rz", [int32([2**31 - 1, -(2**24) - 3])], F32, [2**31 - 128, -(2**24) - 2]),
        ("double2float_rd", [float64([-1e300, 1e300])], F32, [-inf, F32_MAX]),
        ("float2int_rn", [float32([2.5, -3.5, 1e20, nan])], I32, [2, -4, 2**31 - 1, 0]),
        ("roundf", [float32([2.5, -0.4, 0.49999997])], F32, [3, -0.0, 0]),
        ("llroundf", [float32([-2.5])], I64, -3),
        ("sinpi", [float64([1, -2, 1.5, 1e20, inf])], F64, [0, -0.0, -1, 0, nan]),
        ("cospif", [float32([0.5, 1.5, 1, 2])], F32, [0, 0, -1, 1]),
        ("remainderf", [float32([5, 7, 1]), float32([2, 2, 0])], F32, [1, -1, nan]),
        ("ilogbf", [float32([8, 2**-149, 0, inf])], I32, [3, -149, -(2**31), 2**31 - 1]),
        ("tgamma", [float64([5, -1, -0.0])], F64, [24, nan, -inf]),
        ("j0", [float64([inf, -inf])], F64, 0),
        ("y0", [float64([inf, -inf, 0])], F64, [0, nan, -inf]),
        ("powif", [float32([-2]), int32(-3)], F32, -0.125),
        ("saturatef", [float32([nan, -1, 0.5, 9])], F32, [0, 0, 0.5, 1]),
        ("clz", [int32([0, 1, -1])], I32, [32, 31, 0]),
        ("ffs", [int32([0, 12, -(2**31)])], I32, [0, 3, 32]),
        ("brev", [int32([1, 6])], I32, [-(2**31), 0x60000000]),
        ("hadd", [int32([2**31 - 1, -1]), int32([2**31 - 1, 0])], I32, [2**31 - 1, -1]),
        ("mul24", [int32([0x1FFFFFF]), int32(5)], I32, -5),
        ("byte_perm", [int32([0x33221100]), int32(0x77665544), int32(0x0C17)], I32, 0x00441177),
        ("hiloint2double", [int32([0x3FF00000]), int32(1)], F64, 1 + 2.0**-52),
    ],
)
def test_libdevice(symbol, operands, element, expected):
    op = Op("math", (), [Type(element)], {"function": f"__nv_{symbol}"})
    assert_same(evaluate(op, operands), expected)


def asm(text, constraints, operands, *elements, pack=1):
    attrs = {"text": text, "constraints": constraints, "pure": True, "pack": pack}
    return evaluate_asm(Op("asm", (), [Type(element) for element in elements], attrs), operands)


@pytest.mark.parametrize(
    ("text", "operands", "element", "expected"),
    [
        ("mad.lo.s32 $0, $1, -3, 0x10;", [int32([2])], I32, 10),
        ("mul.hi.u32 $0, $1, $1;", [uint32([2**31])], U32, 2**30),
        ("mul.wide.s32 $0, $1, $1;", [int32([-(2**20)])], I64, 2**40),
        ("shr.s32 $0, $1, 40;", [int32([-5, 5])], I32, [-1, 0]),
        ("shf.l.wrap.b32 $0, $1, $1, 36;", [uint32([0xA000000B])], U32, 0xBA),
        ("bfe.s32 $0, $1, 4, 4;", [int32([0xF0, 0x70])], I32, [-1, 7]),
        ("bfi.b32 $0, $1, 0xFFFF, 4, 8;", [int32([0x112])], I32, 0xF12F),
        ("lop3.b32 $0, $1, 0xF, 0x100, 0xEA;", [int32([0x35])], I32, 0x105),
        ("prmt.b32 $0, $1, 0, 0x8410;", [int32([0x1280])], U32, 0xFF001280),
        ("dp4a.s32.s32 $0, $1, 0x01010102, 5;", [int32([0x010203FF])], I32, 9),
        ("fma.rn.f32 $0, $1, 0f40000000, 0.5;", [float32([3])], F32, 6.5),
        ("add.sat.f32 $0, $1, $1;", [float32([0.25, 4, nan])], F32, [0.5, 1, 0]),
        ("ex2.approx.ftz.f32 $0, $1;", [float32([3, -130])], F32, [8, 0]),
        ("cvt.rna.tf32.f32 $0, $1;", [float32([1 + 2.0**-11])], F32, 1 + 2.0**-10),
        ("cvt.rmi.s32.f32 $0, $1;", [float32([-0.5])], I32, -1),
        ("cvt.rn.satfinite.e4m3x2.f32 $0, $1, $2;", [float32([1e9]), float32([1])], U16, 0x7E38),
        (
            "{ .reg .pred p; setp.ltu.f32 p, $1, 0.0; selp.s32 $0, 1, 2, p; }",
            [float32([nan, 1])],
            I32,
            [1, 2],
        ),
        (
            "{.reg .pred p;\nmov.b32 $0, 7; setp.eq.s32 p, $1, 0; @!p neg.s32 $0, $1; // x\n}",
            [int32([0, 3])],
            I32,
            [7, -3],
        ),
        (
            "{.reg .b16 a, b; mov.b32 {a, b}, $1; mov.b32 $0, {b, a};}",
            [uint32([0x12345678])],
            U32,
            0x56781234,
        ),
    ],
)
def test_ptx(text, operands, element, expected):
    (result,) = asm(text, "=r" + ",r" * len(operands), operands, element)
    assert_same(result, expected)


def test_narrow_elements_share_a_register():
    (doubled,) = asm("add.f16x2 $0, $1, $1;", "=r,r", [float16([1, 2, 3, 4])], F16, pack=2)
    assert doubled.tolist() == [2, 4, 6, 8]
    (turned,) = asm("prmt.b32 $0, $1, 0, 0x0123;", "=r,r", [np.arange(8, dtype=uint8)], U8, pack=4)
    assert turned.tolist() == [3, 2, 1, 0, 7, 6, 5, 4]
    text = "".join(f"bfe.s32 ${i}, $4, {8 * i}, 8;" for i in range(4))
    (wide,) = asm(text, "=r,=r,=r,=r,r", [int8([-1, 2, -3, 4])], I32, pack=4)
    assert wide.tolist() == [-1, 2, -3, 4]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("ld.global.u32 $0, [$1];", "ld.global.u32"),
        ("add.cc.u32 $0, $1, $1;", "add.cc.u32"),
        ("mov.u32 $0, %laneid;", "%laneid"),
        ("again: bra again;", "again"),
    ],
)
def test_other_ptx_is_refused_by_name(text, name):
    with pytest.raises(KernelError, match=name) as caught:
        asm(text, "=r,r", [int32([1])], I32)
    assert caught.value.kind == "unsupported"
