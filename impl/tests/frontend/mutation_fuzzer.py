"""Mutates kernels and their printed IR, and reports anything but success or a clear error.

python impl/tests/frontend/mutation_fuzzer.py --seconds 600 --seed 1
"""

import argparse
import ast
import collections
import contextlib
import io
import itertools
import pickle
import random
import re
import time
import warnings

from frontend_support import build, define

import tinytriton.language as tl
from tinytriton.errors import KernelError
from tinytriton.ir.parser import parse_kernel
from tinytriton.ir.printer import print_kernel
from tinytriton.options import Options

SLOW_SECONDS = 5

HELPERS = """
@triton.jit
def plus(a, b):
    return a + b

@triton.jit
def larger(a, i, b, j):
    if a > b:
        return a, i
    return b, j

@triton.jit
def steps(a, LIMIT: tl.constexpr = 3):
    count = 0
    while a > 1.0:
        a, count = a / 2, count + 1
        if count > LIMIT:
            return -1
    return count
"""
START = """
i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
v = tl.load(x + i, mask=i < n, other=0.0, cache_modifier=".ca")
m = v[:, None] * v[None, :]
"""
BODIES = [
    """
    total = tl.zeros((BLOCK,), tl.float32)
    for k in tl.range(0, n, 2, num_stages=2):
        if k % 3 == 0 and n > 4:
            continue
        elif tl.sum(total) > 9 or not k < 99:
            break
        total += tl.exp(v - tl.max(v, axis=0)) if k > 1 else -v
    tl.store(x + i, total / k, mask=i < n)
    """,
    """
    SIZE: tl.constexpr = BLOCK // 2
    pair = (v[0:SIZE], tl.cumsum(i, 0, reverse=True))
    for k in tl.static_range(3):
        if n == k:
            return
        pair = (pair[0] * k, pair[1] << 1)
    low, high = tl.split(tl.reshape(tl.join(v, v).T, (BLOCK, 2)))
    tl.static_assert(len(pair) == 2, f"{SIZE}")
    tl.store(x + tl.argmax(low, 0), min(n, 3) + tl.sum(tl.sort(high, descending=True)))
    """,
    """
    block = tl.make_block_ptr(x, (n, n), (n, 1), (0, 0), (BLOCK, BLOCK), order=(1, 0))
    rows = tl.make_tensor_descriptor(x, [n, n], [n, 1], [BLOCK, BLOCK])
    for k in range(tl.cdiv(n, BLOCK)):
        a = tl.load(block, boundary_check=(0, 1), padding_option="zero")
        m = tl.dot(a.to(tl.float16), rows.load([k, 0]).to(tl.float16), m)
        block = tl.advance(block, (0, BLOCK))
    rows.store([0, n], tl.dot(m, tl.trans(m), input_precision="tf32x3"))
    """,
    """
    best, where = tl.reduce((v, i), 0, larger)
    v = tl.associative_scan(v, 0, plus) + tl.map_elementwise(steps, v) + steps(best, LIMIT=2)
    old = tl.atomic_max(x + i, tl.where(i > where, v, tl.rand(n, i, 1)), mask=i < n, sem="relaxed")
    while tl.atomic_cas(x, 0.0, 1.0) != 0:
        print("old", old.to(tl.int32, bitcast=True), tl.histogram(i, 8))
    tl.device_assert(tl.extra.libdevice.isnan(tl.gather(v, tl.multiple_of(i, 16), 0)), "nan")
    v = tl.inline_asm_elementwise("mov.b32 $0, $1;", "=r,r", [v], tl.float32, True, 1)
    """,
]
ODD_VALUES = """
0; 1; -1; 2; 3; 16; 2**31; 2**64; 10**400; -2**63; 0.5; 1e300; float("nan"); 1j; True; None; ...
""; "rtz"; "e2m1"; b"a"; (); (1,); (16, 16); [v, n]; ((1, 2), None); x; n; i; v; m; x + i; i < n
n > 0; n.to(tl.uint64); i.to(tl.uint8); v.to(tl.float8e5); m.to(tl.bfloat16); v.dtype; x.dtype
v.type; v.shape; tl; tl.int1; tl.void; tl.float64; tl.float8e4b8; tl.load; tl.constexpr; plus
larger; steps; kernel; range(3); tl.static_range(2); tl.condition(n); int; missing; {1: 2}; v[n]
x.to(tl.pointer_type(tl.int1)); x.to(tl.pointer_type(x.dtype)); tl.slice(0, 4, None); (v, (i, n))
tl.make_block_ptr(x, (n,), (1,), (0,), (16,), (0,)); tl.make_tensor_descriptor(x, [n], [1], [16])
"""
ODD_STATEMENTS = ["break", "continue", "return", "return v", "pass", "v = n", "n = v", "del v"]
ODD_TOKENS = [*"{}()[]%:,='\"\\-.", "", "\n", "9" * 5000, "1e999", "nan", "i1", "*", "yield", "é"]
OPERATORS = {
    kind: base.__subclasses__()
    for base in (ast.operator, ast.cmpop, ast.unaryop, ast.boolop)
    for kind in base.__subclasses__()
}


def _parse(body):
    lines = [line.removeprefix("    ") for line in body.splitlines()]
    return ast.parse(START + "\n".join(lines))


SEEDS = [_parse(body) for body in BODIES]
VALUES = [ast.parse(text.strip()).body[0].value for text in re.split("[;\n]", ODD_VALUES.strip())]
NAMES = sorted({*tl.__all__, *dir(tl.tensor)})


def _copy(tree):
    return pickle.loads(pickle.dumps(tree))  # many times quicker than deepcopy


def _slots(tree):
    """Each node, with a function that replaces it."""
    for parent in ast.walk(tree):
        for field, child in ast.iter_fields(parent):
            if isinstance(child, list):
                for at, item in enumerate(child):
                    yield item, lambda new, child=child, at=at: child.__setitem__(at, new)
            elif isinstance(child, ast.AST):
                yield child, lambda new, parent=parent, field=field: setattr(parent, field, new)


def _random_call(rng):
    name = rng.choice(tl.__all__)
    arguments = [rng.choice(VALUES) for _ in range(rng.choice((1, 1, 2, 2, 2, 3, 3, 4, 6)))]
    return ast.Call(ast.Attribute(ast.Name("tl"), name), arguments, [])


def _replacement(rng, node, others):
    if type(node) in OPERATORS:
        return rng.choice(OPERATORS[type(node)])()
    if isinstance(node, ast.stmt):
        odd = ast.parse(rng.choice(ODD_STATEMENTS)).body[0]
        moved = rng.choice([each for each in others if isinstance(each, ast.stmt)])
        return rng.choice([odd, moved, ast.Expr(_random_call(rng))])
    if isinstance(node, ast.keyword):
        return ast.keyword(node.arg, rng.choice(VALUES))
    if isinstance(node, ast.Attribute) and rng.random() < 0.7:
        return ast.Attribute(node.value, rng.choice(NAMES))
    moved = rng.choice([each for each in others if isinstance(each, ast.expr)])
    return rng.choice([rng.choice(VALUES), rng.choice(VALUES), moved, _random_call(rng)])


def _as_source(tree):
    body = ast.unparse(tree).replace("\n", "\n    ")
    return f"{HELPERS}\n@triton.jit\ndef kernel(x, n, BLOCK: tl.constexpr):\n    {body}\n"


def mutate_kernel(rng):
    """Source that Python accepts, and the kernel that it defines."""
    while True:
        tree = _copy(rng.choice(SEEDS))
        for _ in range(rng.choice((1, 1, 1, 2, 3))):
            slots = [slot for slot in _slots(tree) if not isinstance(slot[0], ast.expr_context)]
            node, replace = rng.choice(slots)
            replace(_copy(_replacement(rng, node, [each for each, _ in slots])))
        with contextlib.suppress(SyntaxError, ValueError):
            source = _as_source(tree)
            return source, define(source)["kernel"]


def mutate_text(rng, text):
    tokens = re.findall(r"\s+|[\w.%]+|.", text)
    for _ in range(rng.choice((1, 1, 2, 4))):
        at = rng.randrange(len(tokens))
        new = rng.choice([rng.choice(tokens), rng.choice(ODD_TOKENS)])
        tokens[at : at + rng.choice((0, 1, 1, 1, 9))] = [new]
    return "".join(tokens)


def _judge(run):
    """How an attempt ended, and what is wrong with that, if anything."""
    start = time.process_time()
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            run()
        outcome, fault = "accepted", None
    except KernelError as error:
        outcome, fault = "refused", None if str(error) and error.location else "no location"
    except Exception as error:
        outcome, fault = "crashed", repr(error)
    return outcome, "slow" if time.process_time() - start > SLOW_SECONDS else fault


def fuzz(seed, trials):
    """Counts of outcomes, and (fault, input) for each finding. `trials` is any iterable."""
    rng, counts, findings = random.Random(seed), collections.Counter(), []
    texts = [print_kernel(build(define(_as_source(tree))["kernel"])) for tree in SEEDS]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", SyntaxWarning)
        for _ in trials:
            (source, kernel), text = mutate_kernel(rng), mutate_text(rng, rng.choice(texts))
            options = Options(debug=rng.random() < 0.2)
            for target, given, run in (
                ("kernel", source, lambda: build(kernel, options)),  # noqa: B023
                ("text", text, lambda: parse_kernel(text)),  # noqa: B023
            ):
                outcome, fault = _judge(run)
                counts[target, outcome] += 1
                if fault:
                    findings.append((fault, given))
    return counts, findings


if __name__ == "__main__":
    import resource  # not on Windows

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))  # a runaway becomes a finding
    end = time.monotonic() + arguments.seconds
    trials = itertools.takewhile(lambda _: time.monotonic() < end, itertools.count())
    counts, findings = fuzz(arguments.seed, trials)
    for fault, given in findings:
        print(f"=== {fault}\n{given}")
    print(dict(counts))
    raise SystemExit(bool(findings))
