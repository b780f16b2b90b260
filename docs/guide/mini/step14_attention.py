"""Step 14: online softmax, and a kernel that needs every step. The compiler reads it as text."""

# mypy: ignore-errors
import math
from collections.abc import Callable

import tinytriton as triton
import tinytriton.language as tl


def absorb(
    peak: float,
    total: float,
    acc: float,
    scores: list[float],
    values: list[float],
    exp: Callable[[float], float] = math.exp,
) -> tuple[float, float, float]:
    """One query's `peak`, `total` and `acc` after one more tile, in plain Python."""
    # BEGIN ANSWER
    new_peak = max(peak, *scores)
    fade = exp(peak - new_peak)
    weights = [exp(score - new_peak) for score in scores]
    total = total * fade + sum(weights)
    acc = acc * fade + sum(w * value for w, value in zip(weights, values, strict=True))
    return new_peak, total, acc
    # END ANSWER


@triton.jit
def attention(q, k, v, out, m, n, D: tl.constexpr, ROWS: tl.constexpr, STEP: tl.constexpr):
    """softmax(q @ k.T / sqrt(D)) @ v, where q and out are m x D, and k and v are n x D."""
    # BEGIN ANSWER
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)[:, None]
    d = tl.arange(0, D)[None, :]
    queries = tl.load(q + rows * D + d, mask=rows < m, other=0.0)
    peak = tl.full((ROWS,), -float("inf"), tl.float32)
    total = tl.zeros((ROWS,), tl.float32)
    acc = tl.zeros((ROWS, D), tl.float32)
    for start in range(0, n, STEP):
        j = start + tl.arange(0, STEP)
        keys = tl.load(k + j[:, None] * D + d, mask=j[:, None] < n, other=0.0)
        values = tl.load(v + j[:, None] * D + d, mask=j[:, None] < n, other=0.0)
        scores = tl.dot(queries, tl.trans(keys)) * D**-0.5
        scores = tl.where(j[None, :] < n, scores, -float("inf"))
        new_peak = tl.maximum(peak, tl.max(scores, axis=1))
        fade = tl.exp(peak - new_peak)
        weights = tl.exp(scores - new_peak[:, None])
        total = total * fade + tl.sum(weights, axis=1)
        acc = tl.dot(weights.to(tl.float16), values, acc * fade[:, None])
        peak = new_peak
    tl.store(out + rows * D + d, acc / total[:, None], mask=rows < m)
    # END ANSWER
