"""The shape of the IR that the front end makes, which later passes rely on."""

from collections import Counter

import pytest
from frontend_support import build, define, kernel_of

from tinytriton.frontend.signature import DescriptorArgument, RuntimeArgument, TupleArgument
from tinytriton.ir.core import constant_of
from tinytriton.ir.types import F16, I32, I64, Pointer, Type


def ops(body, **given):
    return list(build(kernel_of(body), **given).body.walk())


def only(name, found):
    (op,) = [op for op in found if op.name == name]
    return op


def test_a_constant_is_made_in_its_final_type_and_shape():
    found = ops("tl.zeros((4, 8), tl.float16) * 0.1")
    assert [op.name for op in found] == ["const", "const", "mul", "yield"]
    assert found[1].result.type == Type(F16, (4, 8))
    assert constant_of(found[1].result) == 0.0999755859375


def test_an_operand_is_cast_before_it_is_broadcast():
    assert only("cast", ops("tl.zeros((4, 8), tl.float32) + n")).result.type.shape == ()


def test_an_early_return_is_one_branch_without_results():
    branch = only("if", ops("if n > 4:\n    return\ny = x + 1\ntl.store(y, 1.0)"))
    assert branch.results == []
    assert [op.name for op in branch.regions[0].ops] == ["yield"]


def test_a_choice_between_ready_scalars_is_a_select():
    names = Counter(op.name for op in ops("tl.store(x, n if n > 4 else 0)"))
    assert (names["select"], names["if"]) == (1, 0)


def test_a_loop_carries_only_what_it_changes():
    body = """
    a, b = 0, 0
    for k in range(n):
        a += k
        if False:
            b += k
    """
    assert [result.name for result in only("for", ops(body)).results] == ["a"]


def test_a_loop_carries_only_the_moving_offset_of_a_block_pointer():
    body = """
    p = tl.make_block_ptr(x, (n, n), (n, 1), (0, 0), (16, 16), (1, 0))
    for k in range(n):
        tl.load(p, boundary_check=(0, 1))
        p = tl.advance(p, (0, 16))
    """
    assert [result.type for result in only("for", ops(body)).results] == [Type(I32)]


@pytest.mark.parametrize(
    ("jump", "loop"), [("continue", "for"), ("break", "while"), ("return", "while")]
)
def test_only_a_loop_that_can_end_early_becomes_a_while(jump, loop):
    found = ops(f"for k in range(n):\n    if k > 2:\n        {jump}\n    tl.store(x, k)")
    assert [op.name for op in found if op.name in ("for", "while")] == [loop]


def test_loop_hints_become_attributes():
    found = ops("for k in tl.range(n, num_stages=4, loop_unroll_factor=2):\n    pass")
    assert only("for", found).attrs == {"num_stages": 4, "unroll": 2}


def test_a_branch_in_a_combine_function_becomes_selects():
    source = """
    @triton.jit
    def larger(a, b):
        if a > b:
            return a * 1
        return b

    @triton.jit
    def kernel():
        tl.reduce(tl.arange(0, 8), 0, larger)
    """
    region = only("reduce", build(define(source)["kernel"]).body.walk()).regions[0]
    assert "select" in [op.name for op in region.ops]


def test_arguments_equal_to_one_stay_parameters_that_a_loop_may_assign():
    kernel = kernel_of("for k in range(8):\n    tl.store(x + k * n, m)\n    n = m", "x, n, m")
    one = RuntimeArgument(I32, is_one=True)
    built = build(kernel, n=one, m=one)
    assert [parameter.name for parameter in built.body.args] == ["x", "n", "m"]
    assert not any(set(op.operands) & set(built.body.args[1:]) for op in built.body.walk())


def test_tuples_and_descriptors_become_parameters_in_order():
    size, stride = RuntimeArgument(I32), RuntimeArgument(I64, 16)
    descriptor = DescriptorArgument(RuntimeArgument(Pointer(F16), 16), (size,), (stride,), (8,))
    built = build(
        kernel_of("d.load([t[1][0]])", "t, d"),
        t=TupleArgument((size, TupleArgument((stride,)))),
        d=descriptor,
    )
    assert [each.name for each in built.body.args] == [
        "t.0",
        "t.1.0",
        "d",
        "d.shape.0",
        "d.strides.0",
    ]
    assert built.divisors == (1, 16, 16, 1, 16)
