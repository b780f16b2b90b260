import random

import pytest
from pass_support import CLEAN_UP, Launch, ints

import tinytriton.language as tl
from tinytriton.analysis import effects
from tinytriton.analysis.axes import analyse_axes, vector_width
from tinytriton.errors import CompilerBugError
from tinytriton.frontend.function import KernelFunction
from tinytriton.ir.tensor_maps import UnqualifiedError
from tinytriton.passes.signs import mark_non_negative


def launch_of(*lines, n=48, grid=(3,)):
    def kernel(x, n): ...

    function = KernelFunction(kernel)
    head = ["def kernel(x, n):", "p, i = tl.program_id(0), tl.arange(0, 64)"]
    function._unsafe_update_src("\n    ".join([*head, *lines]))
    return Launch(function, grid, x=ints(4096), n=n)


@pytest.mark.parametrize(
    ("index", "n", "width"),
    [
        ("p * 64 + i", 48, 4),
        ("p * n + i", 48, 4),
        ("p * n + i", 50, 2),
        ("p * 1185 + i", 48, 1),
        ("i % n", 48, 4),
        ("(i - 16) % n + 64", 48, 1),
        ("i * 2", 48, 1),
        ("tl.multiple_of(p * n, 4) + i", 0, 4),
    ],
)
def test_vector_width(index, n, width):
    launch = launch_of(f"tl.store(x + ({index}), 0)", n=n).preserves_results(*CLEAN_UP)
    (store,) = launch.ops("store")
    assert vector_width(analyse_axes(launch.kernel)[store.operands[0]], 0, 4) == width


@pytest.mark.parametrize(
    ("index", "width", "remarks"),
    [
        ("(p * 64 + i) % n", 4, "+"),
        ("(p * 64 + i) // 8 % n * 16 + i % 8", 4, "+++"),
        ("(i - 16) % n + 64", 1, "-"),
        ("(tl.load(x + 4095) * 16 + i) % n + 64", 1, "-"),
    ],
)
def test_signs_keep_divided_indices_contiguous(index, width, remarks):
    launch = launch_of(f"tl.store(x + ({index}), 0)").preserves_results(mark_non_negative)
    (store,) = launch.ops("store")
    assert vector_width(analyse_axes(launch.kernel)[store.operands[0]], 0, 4) == width
    assert "".join(remark[0] for remark in launch.remarks("signs")) == remarks


@pytest.mark.parametrize(
    ("n", "programs", "failure"),
    [(80, 3, "negative index"), (0, 3, "less than 1"), (48, 2**25, "may wrap in 32 bits")],
)
def test_signs_are_checked_at_launch(n, programs, failure):
    launch = launch_of("tl.store(x + (p * 64 + i + 64 - n) % n, 0)").apply(mark_non_negative)
    preconditions = launch.kernel.attrs["preconditions"]
    preconditions.check([None, 48], (2**25 - 1, 1, 1))
    with pytest.raises(UnqualifiedError, match=failure):
        preconditions.check([None, n], (programs, 1, 1))


def test_checker_catches_a_false_claim():
    with pytest.raises(CompilerBugError, match="claimed to have the divisor 8"):
        launch_of("tl.store(x + tl.multiple_of(p * 3, 8), 0)").run()


def random_index(rng, depth):
    if depth == 0:
        return rng.choice(["i", "i", "i[:, None]", "p", "(p * 64 + i)", "n", "carried"])
    a, b = random_index(rng, depth - 1), random_index(rng, rng.randrange(depth))
    number = rng.choice([1, 2, 3, 4, 15, 16, 48, 64, -16, 2**31 - 32])
    positive = abs(number)
    return rng.choice(
        [f"({a} {op} {other})" for op in "+-*&|^+" for other in (b, number)]
        + [f"({a} {op} {other})" for op in ("//", "%") for other in ("n", positive)]
        + [f"({a} {op} {positive % 7})" for op in ("<<", ">>")]
        + [f"tl.where({a} {op} {number}, {a}, {b})" for op in ("<", "<=", ">", ">=")]
        + [f"tl.minimum({a}, {b})", f"({a} < {b}).to(tl.int32)"]
        + [f"{a}.to(tl.{dtype}).to(tl.int32)" for dtype in ("int8", "uint16", "uint32", "int64")]
    )


def test_claims_and_folding_hold_for_random_indices():
    rng = random.Random(2)
    for _ in range(100):
        launch = launch_of(
            "carried = i",
            "for _ in range(n // 16):",
            f"    tl.store(x + i[:, None] * 64 + i, {random_index(rng, 3)}, mask=p == 2)",
            f"    carried += {rng.choice(['64', '6', 'n', 'i'])}",
            n=rng.choice([32, 50]),
        )
        launch.preserves_results(*CLEAN_UP, mark_non_negative)


def test_written_parameters_follow_pointers_through_control_flow():
    def kernel(a, b, c, n):
        target = a
        for _ in range(n):
            tl.store(target, tl.load(c))
            target = b

    kernel = Launch(kernel, a=ints(1), b=ints(1), c=ints(1), n=2).kernel
    assert effects.written_parameters(kernel) == {0, 1}


@pytest.mark.parametrize(
    ("line", "may_share"),
    [
        ("tl.atomic_add(x, 1)", True),
        ("tl.store(x + 1, tl.atomic_add(x, 1))", False),
        ("tl.load(x, volatile=True)", False),
    ],
)
def test_programs_share_a_block_unless_they_may_wait_for_each_other(line, may_share):
    assert effects.may_share_block(launch_of(line).kernel) is may_share
