"""Step 4: thread IR's arithmetic as LLVM IR. `ptx.py` adds memory and loops, and calls LLVM."""

from __future__ import annotations

from .ir import COMPARISONS, Op, Type

_SCALARS = {"i1": "i1", "i32": "i32", "f16": "half", "f32": "float"}


def llvm_type(type: Type) -> str:
    scalar = "ptr addrspace(1)" if type.is_pointer else _SCALARS[type.dtype]
    return f"<{type.size} x {scalar}>" if type.shape else scalar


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
