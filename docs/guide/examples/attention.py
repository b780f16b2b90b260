import numpy as np

import tinytriton as triton
import tinytriton.language as tl


@triton.jit
def attention(q, k, v, out, length, D: tl.constexpr, BLOCK: tl.constexpr):
    tile = tl.arange(0, BLOCK)[:, None] * D + tl.arange(0, D)[None, :]
    mine = tl.program_id(0) * BLOCK * D + tile
    queries = tl.load(q + mine)
    peak = tl.full((BLOCK,), -float("inf"), tl.float32)
    total = tl.zeros((BLOCK,), tl.float32)
    acc = tl.zeros((BLOCK, D), tl.float32)
    for start in range(0, length, BLOCK):
        keys = tl.load(k + start * D + tile)
        scores = tl.dot(queries, tl.trans(keys)) * D**-0.5
        new_peak = tl.maximum(peak, tl.max(scores, axis=1))
        weights = tl.exp(scores - new_peak[:, None])
        fade = tl.exp(peak - new_peak)
        total = total * fade + tl.sum(weights, axis=1)
        values = tl.load(v + start * D + tile)
        acc = tl.dot(weights.to(tl.float16), values, acc * fade[:, None])
        peak = new_peak
    tl.store(out + mine, acc / total[:, None])


if __name__ == "__main__":
    q, k, v = np.random.default_rng(0).normal(size=(3, 128, 64)).astype(np.float16)
    out = np.zeros((128, 64), np.float32)
    attention[(2,)](q, k, v, out, 128, D=64, BLOCK=64)
    weights = np.exp(q.astype(float) @ k.T / 8)
    assert np.allclose(out, weights @ v / weights.sum(axis=1, keepdims=True), atol=2e-3)
