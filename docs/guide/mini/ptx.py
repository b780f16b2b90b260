"""A whole kernel as LLVM IR, then as PTX, then as machine code."""

from __future__ import annotations

import math
import shutil
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

from .ir import Kernel, KernelError, Op, walk
from .step04_llvm import byte_size, llvm_instruction, llvm_load, llvm_store, llvm_type

TRIPLE = "nvptx64-nvidia-cuda"
_MMA = "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32"


class Writer:
    def __init__(self, kernel: Kernel) -> None:
        self.numbers = {op: number for number, op in enumerate(walk(kernel.body))}
        self.lines: list[str] = []
        self.declarations: set[str] = set()

    def name(self, op: Op) -> str:
        if op.name == "param":
            return f"%arg.{op.attr}"
        if op.name != "const":
            return f"%v{self.numbers[op]}"
        if op.type.dtype.startswith("f"):  # LLVM reads a float as the bits of a double
            return "0x" + struct.pack(">d", op.attr).hex().upper()
        return str(op.attr).lower()

    def typed(self, op: Op) -> str:
        return f"{llvm_type(op.type)} {self.name(op)}"

    def let(self, text: str) -> str:
        """Write an instruction whose result has no Op, and return its name."""
        self.lines.append(f"%t{len(self.lines)} = {text}")
        return f"%t{len(self.lines) - 1}"

    def call(self, result: str, function: str, *args: str) -> str:
        types = ", ".join(arg.split()[0] for arg in args)
        self.declarations.add(f"declare {result} @llvm.{function}({types})")
        return f"call {result} @llvm.{function}({', '.join(args)})"

    def write(self, ops: list[Op]) -> None:
        for op in ops:
            if op.name == "for":
                self.loop(op)
            elif op.name in ("load", "load_wide", "store", "store_wide"):
                self.masked_access(op)
            elif op.name not in ("const", "param"):
                text = self.instruction(op)
                self.lines.append(text if op.type.dtype == "void" else f"{self.name(op)} = {text}")

    def loop(self, op: Op) -> None:
        """A `phi` takes its value according to the label that control came from."""
        counter, at = self.name(op), f"loop{self.numbers[op]}"
        self.lines += [f"br label %{at}.start", f"{at}.start:", f"br label %{at}", f"{at}:"]
        for value in [op, *op.carried]:
            later = f"{counter}.next" if value is op else self.name(value.args[1])
            sources = f"[{self.name(value.args[0])}, %{at}.start], [{later}, %{at}.again]"
            self.lines.append(f"{self.name(value)} = phi {llvm_type(value.type)} {sources}")
        more = self.let(f"icmp slt i32 {counter}, {self.name(op.args[1])}")
        self.lines += [f"br i1 {more}, label %{at}.body, label %{at}.end", f"{at}.body:"]
        self.write(op.body)
        self.lines += [f"br label %{at}.again", f"{at}.again:"]
        self.lines += [f"{counter}.next = add i32 {counter}, {op.attr}"]
        self.lines += [f"br label %{at}", f"{at}.end:"]

    def masked_access(self, op: Op) -> None:
        args, label = [self.name(arg) for arg in op.args], f"mask{self.numbers[op]}"
        if op.name.startswith("load"):
            self.lines += llvm_load(op.type, args, label, self.name(op))
        else:
            self.lines += llvm_store(op.args[1].type, args, label)

    def shared(self, address: Op, offset: int) -> str:
        base = self.let(f"getelementptr i8, ptr addrspace(3) @shared, {self.typed(address)}")
        moved = self.let(f"getelementptr i8, ptr addrspace(3) {base}, i32 {offset}")
        return f"ptr addrspace(3) {moved}"

    def vector(self, type: str, items: list[str]) -> str:
        text = f"insertelement {type} poison, {items[0]}, i32 0"
        for index, item in enumerate(items[1:], 1):
            text = f"insertelement {type} {self.let(text)}, {item}, i32 {index}"
        return text

    def words(self, op: Op, scalar: str) -> list[str]:
        """A vector as the 32-bit registers that hold it."""
        count = byte_size(op.type) // 4
        type = f"<{count} x {scalar}>"
        whole = self.let(f"bitcast {self.typed(op)} to {type}")
        parts = [self.let(f"extractelement {type} {whole}, i32 {i}") for i in range(count)]
        return [f"{scalar} {part}" for part in parts]

    def mma(self, a: Op, b: Op, c: Op) -> str:
        args = self.words(a, "i32") + self.words(b, "i32") + self.words(c, "float")
        text = _MMA + " {$0,$1,$2,$3}, {$4,$5,$6,$7}, {$8,$9}, {$10,$11,$12,$13};"
        four = "{float, float, float, float}"
        result = self.let(_asm(text, four, "=f,=f,=f,=f,r,r,r,r,r,r,f,f,f,f", *args))
        parts = [self.let(f"extractvalue {four} {result}, {i}") for i in range(4)]
        return self.vector("<4 x float>", [f"float {part}" for part in parts])

    def instruction(self, op: Op) -> str:
        args = [self.typed(arg) for arg in op.args]
        type = "void" if op.type.dtype == "void" else llvm_type(op.type)
        match op.name:
            case "thread_id":
                return self.call("i32", "nvvm.read.ptx.sreg.tid.x")
            case "program_id":
                return self.call("i32", f"nvvm.read.ptx.sreg.ctaid.{'xyz'[op.attr]}")
            case "max" | "min":
                function = f"{op.name}num.f32" if type == "float" else f"s{op.name}.i32"
                return self.call(type, function, *args)
            case "exp":  # the hardware has only 2 ** x
                factor = struct.unpack("f", struct.pack("f", math.log2(math.e)))[0]
                power = self.let(f"fmul {args[0]}, 0x{struct.pack('>d', factor).hex()}")
                return f'call float asm "ex2.approx.ftz.f32 $0, $1;", "=f,f"(float {power})'
            case "pack":
                return self.vector(type, args)
            case "pick":
                return f"extractelement {args[0]}, i32 {op.attr}"
            case "load_shared":
                place = self.shared(op.args[0], op.attr)
                return f"load {type}, {place}, align {byte_size(op.type)}"
            case "store_shared":
                place = self.shared(op.args[0], op.attr)
                return f"store {args[1]}, {place}, align {byte_size(op.args[1].type)}"
            case "barrier":
                return _asm("bar.sync 0;")
            case "shuffle":
                text = f"shfl.sync.bfly.b32 $0, $1, {op.attr}, 31, 0xffffffff;"
                return _asm(text, type, "=f,f" if type == "float" else "=r,r", *args)
            case "copy":  # it reads `size` bytes, and fills the rest of the 16 with zeros
                to = self.let(f"ptrtoint {self.shared(op.args[2], op.attr)} to i32")
                size = self.let(f"select {args[1]}, i32 16, i32 0")
                text = "cp.async.cg.shared.global [$0], [$1], 16, $2;"
                return _asm(text, type, "r,l,r,~{memory}", f"i32 {to}", args[0], f"i32 {size}")
            case "commit":
                return _asm("cp.async.commit_group;")
            case "wait":
                return _asm(f"cp.async.wait_group {op.attr};")
            case "mma":
                return self.mma(*op.args)
        return llvm_instruction(op, [self.name(arg) for arg in op.args])


def _asm(text: str, result: str = "void", kinds: str = "~{memory}", *args: str) -> str:
    """PTX that LLVM passes on as it is. `kinds` has the kind of register for each `$n`."""
    return f'call {result} asm sideeffect "{text}", "{kinds}"({", ".join(args)}) convergent'


def to_llvm(kernel: Kernel) -> str:
    writer = Writer(kernel)
    writer.write(kernel.body)
    params = ", ".join(map(writer.typed, kernel.params))
    # Left to itself, ptxas saves registers so that several blocks fit, which slows a dot's loop.
    limits = f'"nvvm.maxntid"="{kernel.threads}" "nvvm.minctasm"="1"'
    return "\n".join(
        [
            f'target triple = "{TRIPLE}"',
            "@shared = external addrspace(3) global [0 x i8], align 16",
            *sorted(writer.declarations),
            f"define ptx_kernel void @kernel({params}) {limits} {{",
            *(line if line.endswith(":") else f"  {line}" for line in writer.lines),
            "  ret void",
            "}",
        ]
    )


def to_ptx(kernel: Kernel) -> str:
    """PTX for an A100 or anything newer."""
    import llvmlite.binding as llvm

    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    machine = llvm.Target.from_triple(TRIPLE).create_target_machine("sm_80", "+ptx80", opt=2)
    module = llvm.parse_assembly(to_llvm(kernel))
    module.data_layout = str(machine.target_data)
    module.verify()
    return str(machine.emit_assembly(module))


def find_ptxas() -> str | None:
    """On the PATH, or where NVIDIA's Python package or its toolkit puts it."""
    folders = [folder for path in sys.path for folder in Path(path).glob("nvidia/*/bin")]
    found = [shutil.which("ptxas", path=path) for path in [None, *folders, "/usr/local/cuda/bin"]]
    return next(filter(None, found), None)


def assemble(ptx: str, arch: str = "sm_80") -> bytes | None:
    """Machine code, or None if NVIDIA's assembler is not installed."""
    if not (ptxas := find_ptxas()):
        return None
    with tempfile.TemporaryDirectory() as folder:
        source, output = Path(folder, "kernel.ptx"), Path(folder, "kernel.cubin")
        source.write_text(ptx)
        command = [ptxas, f"-arch={arch}", str(source), "-o", str(output)]
        done = subprocess.run(command, capture_output=True, text=True)
        if done.returncode:
            raise KernelError(f"ptxas refuses the PTX: {done.stderr}")
        return output.read_bytes()
