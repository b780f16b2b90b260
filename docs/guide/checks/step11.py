from mini.ir import walk
from mini.step11_alignment import (
    MANY,
    Facts,
    add_facts,
    facts,
    less_than_run,
    mul_facts,
    safe_width,
)
from mini.values import Array

from .tools import same, snippet


def check_sums():
    for a, b, expected, hint in [
        (Facts(0, 16), Facts(0, 4), Facts(0, 4), "Only what divides both is sure to divide a sum."),
        (Facts(0, 4), Facts(1, 16), Facts(1, 4), "Equal plus counting still counts."),
        (Facts(1, 8), Facts(0, 16), Facts(1, 8), "The counting line may be on either side."),
        (Facts(1, 8), Facts(1, 8), Facts(None, 1), "Counting plus counting goes up by two."),
        (Facts(1, 8), Facts(None, 8), Facts(None, 1), "8 divides only the first of 8, 9, 10."),
        (Facts(0, 8), Facts(None, 4), Facts(None, 4), "Use the gcd of both `divides_all`."),
    ]:
        same(f"{a} + {b}", add_facts(a, b), expected, hint)


def check_products():
    for a, b, expected, hint in [
        (Facts(0, 4), Facts(0, 8), Facts(0, 32), "The divisors multiply."),
        (Facts(1, 16), Facts(0, 4), Facts(None, 4), "Use `divides_all`: 16 does not divide 17."),
        (Facts(0, 2), Facts(None, 4), Facts(None, 8), "The divisors multiply."),
    ]:
        same(f"{a} * {b}", mul_facts(a, b), expected, hint)


def _last(body, axis):
    kernel = snippet(body, x=Array("f32", []), n=24, odd=7)
    return facts(list(walk(kernel.body))[-1], axis)


def check_facts_of_instructions():
    for body, axis, expected, hint in [
        ("y = n * 12", None, Facts(0, 32), "Of a constant, keep the power of two: gcd(12, MANY)."),
        ("y = n + odd", None, Facts(0, 1), ""),
        ("y = tl.arange(0, 8)", 0, Facts(1, MANY), "Everything divides 0: gcd(0, MANY)."),
        ("y = tl.arange(6, 14)", 0, Facts(1, 2), "An arange starts at `op.attr`."),
        ("y = tl.arange(0, 8)", None, Facts(0, 1), "Along None, each element is its own line."),
        ("y = x + n + tl.arange(0, 8)", 0, Facts(1, 4), "An addptr is a sum."),
        ("y = tl.arange(0, 8)[:, None] * n + tl.arange(0, 8)[None, :]", 1, Facts(1, 8), ""),
        ("y = tl.full((8,), 0.5, tl.float32)", 0, Facts(0, 1), "A float const is `other_facts`'s."),
        ("for i in range(n, 99, 4):\n    y = i + 0", None, Facts(0, 4), "The step limits it too."),
        ("for i in range(odd, 99, 4):\n    y = i + 0", None, Facts(0, 1), "So does the start."),
    ]:
        same(f"`{body}` along {axis}, with n = 24", _last(body, axis), expected, hint)


def check_masks():
    hint = "`i < n` can change only where i reaches n, so both divisors limit the run."
    same("i from 0, n a multiple of 4", less_than_run(Facts(1, MANY), Facts(0, 4)), 4, hint)
    same("i from 2, n a multiple of 16", less_than_run(Facts(1, 2), Facts(0, 16)), 2, hint)
    same("two lines of equal elements", less_than_run(Facts(0, 1), Facts(0, 1)), MANY)
    hint = "`n < i` changes one element after a multiple, so nothing is sure."
    same("n < i", less_than_run(Facts(0, 16), Facts(1, 16)), 1, hint)
    same("an unknown line", less_than_run(Facts(None, 16), Facts(0, 16)), 1)


def check_widths():
    for arguments, expected, hint in [
        ((Facts(1, 64), MANY, 128, 4), 4, "One instruction moves at most 16 bytes."),
        ((Facts(1, 64), MANY, 128, 2), 8, "16 bytes are eight f16s."),
        ((Facts(1, 2), MANY, 128, 4), 2, "A run must start at a multiple of its width."),
        ((Facts(1, 64), 1, 128, 4), 1, "A run has only one mask, so `mask_run` limits it."),
        ((Facts(1, 64), MANY, 2, 4), 2, "A run cannot be longer than its line."),
        ((Facts(0, 64), MANY, 128, 4), 1, "Only pointers that count up by one are neighbours."),
        ((Facts(None, 64), MANY, 128, 4), 1, "Only pointers that count up by one are neighbours."),
    ]:
        same(f"safe_width{arguments}", safe_width(*arguments), expected, hint)
