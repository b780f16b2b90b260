"""The types that kernels name: `tl.float32`, pointers, and blocks of either."""

from __future__ import annotations

import enum
import math
from collections.abc import Iterable, Sequence
from typing import Any

from tinytriton.errors import KernelError
from tinytriton.ir import types as ir
from tinytriton.ir.types import Element, Pointer

# name: (IR type, mantissa bits, exponent bias). Without an IR type, a format can only be named.
_FLOATS = {
    "fp8e4b15": (None, 3, 15),
    "fp8e4nv": (ir.F8E4, 3, 7),
    "fp8e4b8": (None, 3, 8),
    "fp8e5": (ir.F8E5, 2, 15),
    "fp8e5b16": (None, 2, 16),
    "fp16": (ir.F16, 10, 15),
    "bf16": (ir.BF16, 7, 127),
    "fp32": (ir.F32, 23, 127),
    "fp64": (ir.F64, 52, 1023),
}
_SIGNED = {"int8": ir.I8, "int16": ir.I16, "int32": ir.I32, "int64": ir.I64}
_UNSIGNED = {"int1": ir.I1, "uint8": ir.U8, "uint16": ir.U16, "uint32": ir.U32, "uint64": ir.U64}


def _is(*names: str) -> Any:
    def query(self: dtype) -> bool:
        return self.name in names

    return query


class dtype:
    """A number type. Two of the same name are equal."""

    SINT_TYPES = tuple(_SIGNED)
    UINT_TYPES = tuple(_UNSIGNED)
    FP_TYPES = tuple(_FLOATS)
    STANDARD_FP_TYPES = ("fp16", "bf16", "fp32", "fp64")
    OTHER_TYPES = ("void",)

    class SIGNEDNESS(enum.Enum):
        SIGNED = 0
        UNSIGNED = 1

    class KIND(enum.Enum):
        BOOLEAN = 0
        INTEGRAL = 1
        FLOATING = 2

    _element: Element | None = None
    primitive_bitwidth = 0

    def __init__(self, name: str) -> None:
        self.name = name = getattr(name, "value", name)
        if name in _FLOATS:
            self._element, self.fp_mantissa_width, self.exponent_bias = _FLOATS[name]
            self.primitive_bitwidth = self._element.bits if self._element else 8
        elif name in _SIGNED or name in _UNSIGNED:
            self._element = _SIGNED.get(name) or _UNSIGNED[name]
            self.primitive_bitwidth = self.int_bitwidth = self._element.bits
            self.int_signedness = self.SIGNEDNESS(name in _UNSIGNED)
        elif name != "void":
            raise ValueError(f"{name!r} is not the name of a dtype")
        self.itemsize = self.primitive_bitwidth // 8

    @property
    def element(self) -> Element:
        """The IR's name for this type."""
        if self._element is None:
            message = f"values of type {self} are not supported"
            hint = "the 8-bit floats are tl.float8e4nv and tl.float8e5"
            raise KernelError("compile", "unsupported", message, None, "type.unavailable", hint)
        return self._element

    @property
    def scalar(self) -> dtype:
        return self

    is_int1 = is_bool = _is("int1")
    is_int8, is_int16, is_int32, is_int64 = map(_is, _SIGNED)
    is_uint8, is_uint16, is_uint32, is_uint64 = map(_is, UINT_TYPES[1:])
    is_fp16, is_bf16, is_fp32, is_fp64 = map(_is, STANDARD_FP_TYPES)
    is_fp8e4b15, is_fp8e4nv, is_fp8e4b8, is_fp8e5, is_fp8e5b16 = map(_is, FP_TYPES[:5])
    is_fp8 = _is(*FP_TYPES[:5])
    is_floating = _is(*FP_TYPES)
    is_standard_floating = _is(*STANDARD_FP_TYPES)
    is_int_signed = _is(*SINT_TYPES)
    is_int_unsigned = _is(*UINT_TYPES)
    is_int = _is(*SINT_TYPES, *UINT_TYPES)
    is_void = _is("void")

    def is_ptr(self) -> bool:
        return isinstance(self, pointer_type)

    def is_block(self) -> bool:
        return isinstance(self, block_type)

    def is_const(self) -> bool:
        return isinstance(self, pointer_type) and self.const

    @staticmethod
    def is_dtype(type_str: str) -> bool:
        return type_str in (*_SIGNED, *_UNSIGNED, *_FLOATS, "void")

    def kind(self) -> KIND:
        if self.is_floating():
            return self.KIND.FLOATING
        return self.KIND.BOOLEAN if self.is_bool() else self.KIND.INTEGRAL

    def get_int_min_value(self) -> int:
        return -(1 << self.int_bitwidth - 1) if self.name in _SIGNED else 0

    def get_int_max_value(self) -> int:
        return self.get_int_min_value() + (1 << self.int_bitwidth) - 1

    def with_element_ty(self, element_ty: dtype) -> dtype:
        return element_ty

    def codegen_name(self) -> str:
        """The name that this type has in `tl`."""
        return self.name.replace("fp", "float").replace("bf", "bfloat")

    @property
    def cache_key_part(self) -> str:
        return self.name

    def mangle(self) -> str:
        return (
            self.name.replace("uint", "u").replace("int1", "u1", self.is_bool()).replace("int", "i")
        )

    def __eq__(self, other: object) -> bool:
        if isinstance(other, dtype):
            return self.name == other.name
        return NotImplemented

    def __hash__(self) -> int:
        return hash(self.name)

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"triton.language.{self.codegen_name()}"


class pointer_type(dtype):
    """The address of an `element_ty`; nothing can be stored through a `const` one."""

    def __init__(self, element_ty: dtype, address_space: int = 1, const: bool = False) -> None:
        element_ty = getattr(element_ty, "value", element_ty)
        if not isinstance(element_ty, dtype):
            raise TypeError(f"a pointer points to a dtype, not to {element_ty!r}")
        self.element_ty, self.address_space, self.const = element_ty, address_space, const
        self.name = f"{'const_' if const else ''}pointer<{element_ty}>"
        self.primitive_bitwidth, self.itemsize = 64, 8
        # There is no void in the IR, and such a pointer is cast before it is used.
        pointee = ir.I8 if element_ty.is_void() else element_ty._element
        self._element = Pointer(pointee) if pointee else None

    def __repr__(self) -> str:
        return self.name


class block_type(dtype):
    """The type of a tile."""

    def __init__(self, element_ty: dtype, shape: Iterable[int]) -> None:
        self.element_ty = element_ty
        self.shape = tuple(int(size) for size in shape)
        self.numel = math.prod(self.shape)
        self.name = f"<{self.shape}, {element_ty}>"

    @property
    def scalar(self) -> dtype:
        return self.element_ty

    @property
    def nbytes(self) -> int:
        return self.numel * self.element_ty.itemsize

    def get_block_shapes(self) -> tuple[int, ...]:
        return self.shape

    def with_element_ty(self, element_ty: dtype) -> dtype:
        return block_type(element_ty, self.shape)

    def __repr__(self) -> str:
        return self.name


class tuple_type(dtype):
    def __init__(self, types: Iterable[Any], fields: Sequence[str] | None = None) -> None:
        self.types, self.fields = tuple(types), fields
        self.name = f"({', '.join(map(str, self.types))})"

    def __getitem__(self, index: int) -> Any:
        return self.types[index]


class constexpr_type(dtype):
    def __init__(self, value: Any) -> None:
        self.value = value
        self.name = f"constexpr_type[{value!r}]"


class tensor_descriptor_type(dtype):
    def __init__(self, block_type: block_type, shape_type: dtype, strides_type: dtype) -> None:
        self.block_type, self.shape_type, self.strides_type = block_type, shape_type, strides_type
        self.name = f"tensor_descriptor<{block_type}>"


void = dtype("void")
int1, uint8, uint16, uint32, uint64 = map(dtype, _UNSIGNED)
int8, int16, int32, int64 = map(dtype, _SIGNED)
float8e4b15, float8e4nv, float8e4b8, float8e5, float8e5b16 = map(dtype, dtype.FP_TYPES[:5])
float16, bfloat16, float32, float64 = map(dtype, dtype.STANDARD_FP_TYPES)
pi32_t = pointer_type(int32)

_BY_ELEMENT: dict[Element, dtype] = {
    each.element: each
    for each in (
        *(int1, uint8, uint16, uint32, uint64, int8, int16, int32, int64),
        *(float8e4nv, float8e5, float16, bfloat16, float32, float64),
    )
}


def from_element(element: Element) -> dtype:
    """The dtype whose `.element` this is."""
    if isinstance(element, Pointer):
        return pointer_type(from_element(element.pointee))
    return _BY_ELEMENT[element]


def get_int_dtype(bitwidth: int, signed: bool) -> dtype:
    """The integer type of a width."""
    if bitwidth == 1:
        return int1
    return from_element(dtype(f"{'' if signed else 'u'}int{bitwidth}").element)


def str_to_ty(name: str, c: Any = None) -> dtype:
    """The type that a signature spells as `i32`, `*fp16` or, read-only, `*kfp16`."""
    if name.startswith("*"):
        const = name.startswith("*k")
        return pointer_type(str_to_ty(name[1 + const :]), const=const)
    if name.startswith("constexpr"):
        return constexpr_type(c)
    if name in ("i1", "u1", "B"):
        return int1
    if name[1:].isdigit() and name[0] in "iu":
        return get_int_dtype(int(name[1:]), name[0] == "i")
    return dtype(name)
