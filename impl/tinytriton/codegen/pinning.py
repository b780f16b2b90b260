"""Keeps ptxas from giving the left operands of two wgmma ops the same registers.

Before 13.1, ptxas can do that although the first operand is still needed by the next iteration. It
takes two wgmma ops of one shape in a loop, an inner loop between them (every mbarrier wait is
one), and operands that only wgmma reads. The PTX is valid, and the result is garbage.

An operand with an ordinary reader is allocated rightly, so each gets one: a store that never runs.
Operands computed in the loop get one too, since LLVM or ptxas may move them out of it.
"""

from __future__ import annotations

from tinytriton.codegen.writer import Asm, Register, Writer, braces
from tinytriton.ir.core import Block, Op


def has_left_in_registers(op: Op) -> bool:
    return op.name == "wgmma" and op.operands[0].type.element.bits == 32


def find_pinned(block: Block) -> set[Op]:
    """The wgmma ops that take registers on the left, and share a loop with another that does."""
    pinned: set[Op] = set()
    for op in block.ops:
        if op.name in ("for", "while"):
            inside = [inner for region in op.regions for inner in region.walk()]
            if len(dots := list(filter(has_left_in_registers, inside))) > 1:
                pinned.update(dots)
        else:
            pinned.update(*map(find_pinned, op.regions))
    return pinned


def pin(writer: Writer, fragments: list[list[Register]]) -> None:
    # A kernel with wgmma has shared memory, but ptxas cannot know that.
    asm = Asm(writer)
    stores = [
        f"@never st.shared.v4.b32 [size], {braces([asm.input('i32', x) for x in words])};"
        for words in fragments
    ]
    asm.emit(
        "{ .reg .b32 size; .reg .pred never; mov.u32 size, %dynamic_smem_size; "
        f"setp.eq.u32 never, size, 0; {' '.join(stores)} }}"
    )
