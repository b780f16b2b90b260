"""What the compiler makes of a true hint. The spec checks that a false one does no harm."""

import tinytriton as triton
import tinytriton.language as tl


def accesses(kernel, *arguments):
    with triton.configure(backend="simulator"):
        ops = kernel.warmup(*arguments).thread_ir.body.walk()
    return [op for op in ops if op.name in ("load", "copy_async")]


@triton.jit
def before_and_after(x, start, out):
    i = tl.arange(0, 1024)
    row = x + tl.load(start) + i
    tl.store(out + i, tl.load(row))
    tl.multiple_of(row, 16)
    tl.store(out + 1024 + i, tl.load(row))


def test_a_statement_holds_from_there_on_and_is_tested_at_run_time():
    _, before, after = accesses(before_and_after, tl.float16, tl.int32, tl.float16)
    assert (before.attrs["vector"], after.attrs["vector"], after.attrs["checked"]) == (1, 8, True)


@triton.jit
def through_a_table(table, out, n):
    tile = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)[None, :]
    left = tl.load(table).to(tl.pointer_type(tl.float16)) + tile
    total = tl.zeros((64, 64), tl.float32)
    for _ in range(n):
        tl.multiple_of(left, [16, 16])
        operand = tl.load(left)
        total = tl.dot(operand, operand, total)
        left += 4096
    tl.store(out + tile, total)


def test_a_statement_in_a_loop_gives_a_dot_wide_copies():
    copies = accesses(through_a_table, tl.int64, tl.float32, 5)[1:]
    assert {(op.name, op.attrs.get("bytes")) for op in copies} == {("copy_async", 16)}
