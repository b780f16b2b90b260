"""Thread IR to the text of an LLVM module."""

from __future__ import annotations

import re

from tinytriton.codegen import (  # noqa: F401 (each adds its ops to TRANSLATIONS)
    effects,
    elementwise,
    global_access,
    inline_asm,
    matrix,
    synchronisation,
)
from tinytriton.codegen.control import registers_at_entry
from tinytriton.codegen.emitter import Emitter
from tinytriton.codegen.line_info import FUNCTION
from tinytriton.codegen.packing import llvm_type
from tinytriton.codegen.shared_access import locate_maps, map_parameter
from tinytriton.errors import Location
from tinytriton.ir.core import Kernel
from tinytriton.ir.types import I1
from tinytriton.options import Options

__all__ = ["emit_llvm", "entry_name"]

TRIPLE = "nvptx64-nvidia-cuda"
_TAKEN_NAMES = re.compile(r"\d.*|_|__.*|tinytriton_.*|vprintf|WARP_SZ|function_name|inlined_at|")


def entry_name(kernel: Kernel) -> str:
    name = re.sub(r"[^0-9A-Za-z_]", "_", kernel.name)
    return f"kernel_{name}" if _TAKEN_NAMES.fullmatch(name) else name


def emit_llvm(kernel: Kernel, options: Options) -> str:
    name = entry_name(kernel)
    e = Emitter(kernel, options.target, name)
    first = next((op.location.user for op in kernel.body.walk() if op.location), Location(name, 0))
    e.writer.suffix = e.lines.suffix(first)
    parameters = _parameters(e)
    locate_maps(e, kernel.body)
    e.region(kernel.body)
    e.writer.do("ret void")
    annotations = ", ".join(map(e.lines.node, _annotations(kernel, options)))
    lines = [
        f'target triple = "{TRIPLE}"',
        *e.writer.globals.values(),
        f"define ptx_kernel void @{name}({', '.join(parameters)}) !dbg {FUNCTION} {{",
        *e.writer.body(),
        "}",
        f"!nvvm.annotations = !{{{annotations}}}",
        *e.lines.metadata(),
    ]
    return "\n".join(lines) + "\n"


def _parameters(e: Emitter) -> list[str]:
    parameters = []
    for position, value in enumerate(e.kernel.body.args):
        element, name = value.type.element, f"%arg{position}"
        parameters.append(f"{'i8' if element is I1 else llvm_type(element)} {name}")
        if element is I1:
            name = e.writer.pure(f"icmp ne i8 {name}, 0")
        elif element.kind != "float" and position < len(e.kernel.divisors):
            e.integers.know(name, -e.kernel.divisors[position])
        e.values[value] = [name]
    for number in range(len(e.kernel.launch.tensor_maps)):
        name, asm = map_parameter(number), e.asm()
        parameters.append(f"ptr byval([128 x i8]) align 64 {name}")
        is_first = e.masks.compare("eq", e.special("tid.x", e.kernel.launch.threads), 0, 32)
        asm.emit(f"{asm.guard(is_first)}prefetch.tensormap [{asm.input('ptr', name)}];")
    return parameters


def _annotations(kernel: Kernel, options: Options) -> list[str]:
    """LLVM 20 ignores these as attributes. Later ones turn annotations into attributes."""
    values = {key: f"i32 {n}" for key, n in _limits(kernel, options).items() if n}
    first = len(kernel.body.args) + 1  # parameters count from 1 here
    if maps := range(first, first + len(kernel.launch.tensor_maps)):
        values["grid_constant"] = "!{" + ", ".join(f"i32 {number}" for number in maps) + "}"
    return [f'!{{ptr @{entry_name(kernel)}, !"{key}", {value}}}' for key, value in values.items()]


def _limits(kernel: Kernel, options: Options) -> dict[str, int | None]:
    registers, blocks = kernel.launch.max_registers, kernel.launch.min_blocks
    registers = registers or options.maxnreg
    for op in kernel.body.ops[-2:]:
        if op.name == "roles" and op.attrs.get("registers"):  # ptxas needs both for setmaxnreg
            registers, blocks = registers_at_entry(op), blocks or 1
    threads, cluster = (
        kernel.launch.threads,
        kernel.launch.cluster if kernel.launch.cluster > 1 else None,
    )
    return {"maxntidx": threads, "maxnreg": registers, "minctasm": blocks, "cluster_dim_x": cluster}
