"""Step 4: arithmetic and masked accesses as LLVM IR. `ptx.py` adds the rest, and calls LLVM."""

from __future__ import annotations

from .ir import BYTES, COMPARISONS, Op, Type

_SCALARS = {"i1": "i1", "i32": "i32", "f16": "half", "f32": "float"}


def llvm_type(type: Type) -> str:
    scalar = "ptr addrspace(1)" if type.is_pointer else _SCALARS[type.dtype]
    return f"<{type.size} x {scalar}>" if type.shape else scalar


def byte_size(type: Type) -> int:
    return BYTES[type.dtype] * type.size


def llvm_instruction(op: Op, args: list[str]) -> str:
    """What follows `%result = `. `args` has the text of each argument, such as "%v3" or "7"."""
    # BEGIN ANSWER
    typed = [f"{llvm_type(arg.type)} {text}" for arg, text in zip(op.args, args, strict=True)]
    is_float = op.args[0].type.dtype == "f32"
    if op.name == "addptr":
        return f"getelementptr {llvm_type(Type(op.type.element))}, {typed[0]}, {typed[1]}"
    if op.name == "where":
        return f"select {', '.join(typed)}"
    if op.name == "cast":
        how = {"i32": "sitofp", "f16": "fpext", "f32": "fptrunc"}[op.args[0].type.dtype]
        return f"{how} {typed[0]} to {llvm_type(op.type)}"
    if op.name in COMPARISONS and is_float:
        how = "fcmp une" if op.name == "ne" else f"fcmp o{op.name}"
    elif op.name in COMPARISONS:
        how = f"icmp {op.name}" if op.name in ("eq", "ne") else f"icmp s{op.name}"
    elif is_float:
        how = f"f{op.name}"
    else:
        how = {"idiv": "sdiv", "rem": "srem", "shr": "ashr"}.get(op.name, op.name)
    return f"{how} {typed[0]}, {args[1]}"
    # END ANSWER


def only_if(mask: str, line: str, label: str) -> list[str]:
    """Lines that run `line` only in the threads whose `mask` is true."""
    # BEGIN ANSWER
    return [
        f"br label %{label}",
        f"{label}:",
        f"br i1 {mask}, label %{label}.on, label %{label}.end",
        f"{label}.on:",
        line,
        f"br label %{label}.end",
        f"{label}.end:",
    ]
    # END ANSWER


def llvm_store(type: Type, args: list[str], label: str) -> list[str]:
    """Lines that store a value of `type`. `args` is the pointer, the value and the mask."""
    # BEGIN ANSWER
    pointer, value, mask = args
    place = f"ptr addrspace(1) {pointer}, align {byte_size(type)}"
    return only_if(mask, f"store {llvm_type(type)} {value}, {place}", label)
    # END ANSWER


def llvm_load(type: Type, args: list[str], label: str, result: str) -> list[str]:
    """Lines that load a value of `type` into `result`. `args` is the pointer, mask and `other`."""
    # BEGIN ANSWER
    pointer, mask, other = args
    place = f"ptr addrspace(1) {pointer}, align {byte_size(type)}"
    lines = only_if(mask, f"%{label}.value = load {llvm_type(type)}, {place}", label)
    sources = f"[%{label}.value, %{label}.on], [{other}, %{label}]"
    return [*lines, f"{result} = phi {llvm_type(type)} {sources}"]
    # END ANSWER
