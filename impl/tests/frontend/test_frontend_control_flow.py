"""Random functions with branches, loops and early exits must compute what Python does."""

import random
from types import SimpleNamespace

import numpy as np
import pytest
from frontend_support import define

import tinytriton

LAUNCHER = """
@triton.jit
def kernel(out, x):
    p = tl.program_id(0)
    first, second = function(tl.load(x + 2 * p), tl.load(x + 2 * p + 1))
    tl.store(out + 2 * p, first)
    tl.store(out + 2 * p + 1, second)
"""


def statements(rng, readable, depth, in_loop):
    def term():
        return rng.choice([*readable, str(rng.randrange(9))])

    def test():
        return f"({rng.choice(readable)} + {term()}) % {rng.randrange(2, 5)} == 0"

    def block(*names, loop=in_loop):
        return ["    " + line for line in statements(rng, [*readable, *names], depth + 1, loop)]

    kinds = ["assign", "assign", "fresh", "exit"] + ["if", "if", "for", "while"] * (depth < 3)
    for _ in range(rng.randrange(1, 4)):
        match rng.choice(kinds):
            case "assign":
                yield f"{rng.choice('abc')} = ({term()} * 3 + {term()}) % 101"
            case "fresh":
                yield f"new{depth} = {term()} + 1"
                readable = [*readable, f"new{depth}"]
            case "exit":
                jump = rng.choice([f"return {term()}, c", *["break", "continue"] * 2 * in_loop])
                yield from [jump] if rng.random() < 0.2 else [f"if {test()}:", f"    {jump}"]
            case "if":
                yield from [f"if {rng.choice([test(), test(), 'True'])}:", *block()]
                if rng.random() < 0.5:
                    yield from ["else:", *block()]
            case "for":
                bounds = rng.choice(["range(a % 4)", "range(b % 7, 0, -2)", "tl.static_range(3)"])
                name = rng.choice([f"i{depth}", f"i{depth}", "c"])
                yield from [f"for {name} in {bounds}:", *block(name, loop=True)]
            case "while":
                left = f"left{depth}"
                yield from [f"{left} = b % 4", f"while {left} > 0:", f"    {left} -= 1"]
                yield from block(left, loop=True)


def check(seed):
    body = ["c = 1", *statements(random.Random(seed), ["a", "b", "c"], 0, False), "return a + b, c"]
    source = "def function(a, b):\n" + "".join(f"    {line}\n" for line in body)
    python = define(source, tl=SimpleNamespace(static_range=range))["function"]
    x = np.random.default_rng(seed).integers(0, 50, (12, 2), np.int32)
    out = np.zeros_like(x)
    with tinytriton.configure(backend="interpreter"):
        define(f"@triton.jit\n{source}{LAUNCHER}")["kernel"][(len(x),)](out, x)
    assert out.tolist() == [list(python(a, b)) for a, b in x.tolist()], source


@pytest.mark.parametrize("first", range(0, 200, 50))
def test_a_random_function_agrees_with_python(first):
    for seed in range(first, first + 50):
        check(seed)


def test_a_loop_variable_that_a_static_loop_reuses_keeps_its_value_if_the_loop_never_runs():
    source = """
@triton.jit
def function(a, b):
    for b in range(a):
        for b in tl.static_range(3):
            pass
    return a, b
"""
    out = np.zeros((2, 2), np.int32)
    with tinytriton.configure(backend="interpreter"):
        define(source + LAUNCHER)["kernel"][(2,)](out, np.array([[0, 7], [1, 7]], np.int32))
    assert out.tolist() == [[0, 7], [1, 2]]
