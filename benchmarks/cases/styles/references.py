"""Right answers that are too long for an expression."""

import torch


def strided_attention(q, k, v, scale):
    """The output is stored as [batch, length, heads, D], like the arrays behind q, k and v."""
    entries = [
        ((queries.float() * scale) @ keys.float().mT).softmax(-1) @ values.float()
        for queries, keys, values in zip(q, k, v, strict=True)
    ]
    return torch.stack(entries).transpose(1, 2)


def attention_backward(q, k, v, do, lse, delta, scale):
    q, k, v, do = q.float(), k.float(), v.float(), do.float()
    p = torch.exp2(q @ k.mT * (scale * 1.4426950408889634) - lse[..., None])
    ds = p * (do @ v.mT - delta[..., None]) * scale
    return {"dq": ds @ k, "dk": ds.mT @ q, "dv": p.mT @ do}
