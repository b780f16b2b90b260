"""Kernels whose results turn on rounding raise no alarm, and yet one wrong element in them does.

On a GPU they run at sizes that give rare roundings a chance.
"""

import ml_dtypes
import numpy as np
import pytest
from runtime_support import fresh

import tinytriton as triton
import tinytriton.language as tl
from tinytriton.ir.verifier import verify
from tinytriton.verify.comparison import References

GPU = "cuda" in triton.backends_available()
PROGRAMS, DEPTH = (1024, 8192) if GPU else (1, 256)
BF16, FP8 = ml_dtypes.bfloat16, ml_dtypes.float8_e4m3fn


def normal(*shape, dtype=np.float32, seed=0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32).astype(dtype)


def placed(*arrays):
    if not GPU:
        return arrays
    torch = pytest.importorskip("torch")
    as_bytes = (torch.from_numpy(each.view(np.uint8)).cuda() for each in arrays)
    return [x.view(getattr(torch, y.dtype.name)) for x, y in zip(as_bytes, arrays, strict=True)]


@triton.jit
def finish(out, result, at):
    """The planted fault moves one element by a quarter of the largest of its tile."""
    place = tl.program_id(0) * at.numel + at
    spoiled = (place == 5) & (tl.where(place == 5, 0.5, 0.0) == 0)
    tl.store(out + place, tl.where(spoiled, result + tl.max(tl.abs(result)) / 4, result))


@triton.jit
def square(N: tl.constexpr):
    return tl.arange(0, N)[:, None] * N + tl.arange(0, N)[None, :]


@triton.jit
def products(a, b, out, steps, ACC: tl.constexpr, ADD: tl.constexpr):
    at, acc = square(64), tl.zeros((64, 64), ACC)
    for step in range(steps):
        x, y = tl.load(a + (tl.program_id(0) + step) * 4096 + at), tl.load(b + step * 4096 + at)
        if ADD:
            acc += tl.dot(x, y)
        else:
            acc = tl.dot(x, y, acc, out_dtype=ACC)
    finish(out, acc.to(tl.float32), at)


def dots(dtype, acc=tl.float32, add=False, sign=np.positive):
    def launch():
        steps = DEPTH // 64
        a, b = (sign(normal(PROGRAMS + steps, 4096, seed=s)).astype(dtype) for s in (1, 2))
        out = np.empty(PROGRAMS * 4096, np.float32)
        return fresh(products)[(PROGRAMS,)](*placed(a, b, out), steps, acc, add)

    return launch


@triton.jit
def attend(q, k, v, out, steps):
    at, acc = square(32), tl.zeros((32, 32), tl.float32)
    queries = tl.load(q + tl.program_id(0) * 1024 + at)
    top, total = tl.full((32,), float("-inf"), tl.float32), tl.zeros((32,), tl.float32)
    for step in range(steps):
        scores = tl.dot(queries, tl.load(k + step * 1024 + at))
        new_top = tl.maximum(top, tl.max(scores, 1) * 0.25)
        shrink, weights = tl.exp2(top - new_top), tl.exp2(scores * 0.25 - new_top[:, None])
        values = tl.load(v + step * 1024 + at)
        acc = acc * shrink[:, None] + tl.dot(weights.to(values.dtype), values)
        top, total = new_top, total * shrink + tl.sum(weights, 1)
    finish(out, acc / total[:, None], at)


def attention(dtype):
    def launch():
        q, k, v = (normal(max(PROGRAMS, DEPTH // 32), 1024, dtype=dtype, seed=s) for s in (1, 2, 3))
        return fresh(attend)[(PROGRAMS,)](
            *placed(q, k, v, np.empty(q.shape, np.float32)), DEPTH // 32
        )

    return launch


@triton.jit
def affine(a1, b1, a2, b2):
    return a1 * a2, b1 * a2 + b2


@triton.jit
def rows(x, out, KIND: tl.constexpr):
    at = tl.arange(0, 4096)
    row = tl.load(x + tl.program_id(0) * 4096 + at)
    if KIND == "cancelling sum":
        result = tl.sum(row) + tl.where(at == 0, 1000.0, 0.0)
    elif KIND == "norm":
        scaled = (row * tl.rsqrt(tl.sum(row * row) / 4096)).to(tl.bfloat16)
        result = scaled.to(tl.float32) - row
        result += tl.where(at == 0, 1.0, 0.0)
    elif KIND == "recurrence":
        _, result = tl.associative_scan((1 - tl.abs(row) / 64, row), 0, affine)
    elif KIND == "residue":
        result = row * 1.1 - (row * 4.4) * 0.25 + tl.where(at == 0, 1.0, 0.0)
    else:  # sums of the same terms in different orders, which tie but for rounding
        i = tl.arange(0, 32)
        terms = tl.load(x + tl.program_id(0) * 4096 + (i[:, None] + 3 * i[None, :]) % 32)
        sums = tl.zeros((32,), tl.float32)
        for k in range(4):
            sums += tl.sum(tl.where(i[None, :] // 8 == k, terms, 0.0), 1) * 1.1
        result = tl.argmax(sums, 0) + tl.where(at == 0, 1000.0, 0.0)
    finish(out, result, at)


def by_rows(kind, x=None):
    def launch():
        data = normal(4 * PROGRAMS, 4096) if x is None else x(normal(4 * PROGRAMS, 4096))
        return fresh(rows)[(len(data),)](*placed(data, np.empty(data.shape, np.float32)), kind)

    return launch


@triton.jit
def equal_sums(x, out, KIND: tl.constexpr):
    """Subtracts sums that are equal but for their order, which `coalesce` changes here."""
    i = tl.arange(0, 64)
    terms = tl.load(x + tl.program_id(0) + i * tl.num_programs(0))
    if KIND == "sum less scan":
        result = tl.sum(terms) - tl.cumsum(terms)
    else:
        sums = tl.cumsum(terms)
        result = sums - tl.gather(sums, i ^ 4, 0)
    finish(out, result + tl.where(i == 0, 1.0, 0.0), i ^ 1)


def subtracting(kind):
    def launch():
        data = normal(64, 32 * PROGRAMS)
        data[36:] = 0  # as behind a mask
        data[35] -= data.sum(0)
        arrays = placed(data, np.empty_like(data))
        return fresh(equal_sums)[(data.shape[1],)](*arrays, kind, num_warps=1)

    return launch


LAUNCHES = {
    "fp16": dots(np.float16),
    "positive bf16, added": dots(BF16, add=True, sign=np.abs),
    "fp16 accumulator": dots(np.float16, tl.float16),
    "tf32": dots(np.float32),
    "positive tf32": dots(np.float32, sign=np.abs),
    "fp8": dots(FP8),
    "positive fp8, added": dots(FP8, add=True, sign=np.abs),
    "bf16 attention": attention(BF16),
    "tf32 attention": attention(np.float32),
    "alternating sum": by_rows(
        "cancelling sum", lambda x: x + np.float32([1e3, -1e3] * 128).repeat(16)
    ),
    "fp16 sum": by_rows("cancelling sum", lambda x: x.astype(np.float16)),
    **{kind: by_rows(kind) for kind in ("norm", "recurrence", "residue", "argmax")},
    **{kind: subtracting(kind) for kind in ("sum less scan", "scan less scan")},
}


@pytest.fixture(autouse=True)
def backend(verified):
    with triton.configure(backend="cuda" if GPU else "simulator"):
        yield


@pytest.mark.parametrize("name", LAUNCHES)
def test_rounding_raises_no_alarm(verified, name):
    kernel = LAUNCHES[name]()
    [entry] = verified()
    assert entry["outcome"] == "agrees"
    verify(References(kernel).nudged.tile_ir, "tile")


def test_an_fp8_accumulator_may_drift(verified):
    dots(FP8, sign=np.abs)()
    assert verified()[0]["outcome"] == "agrees"


@pytest.mark.parametrize("name", LAUNCHES)
def test_one_wrong_element_does(verified, plant, name):
    plant("licm")
    with triton.configure(backend="cuda" if GPU else "interpreter"):
        LAUNCHES[name]()
    difference, diagnosis = verified()
    assert "`out`: 1 of" in difference["text"]
    assert diagnosis["causes"] == ["licm"]
