"""Right answers, for the cases on the host and for the workloads on the device."""

import torch


def grouped_matmul(a, b, heights):
    parts = a.split([int(height) for height in heights])
    return torch.cat([rows.float() @ own.float() for rows, own in zip(parts, b, strict=True)])


def linear_gelu(x, weight, bias):
    before = x.half().float() @ weight.half().float().T + bias
    return {"before": before, "after": torch.nn.functional.gelu(before)}


def chunk_state(x, b, dt, decay):
    scale = torch.exp(decay[..., -1:] - decay) * dt
    return torch.einsum("cthp,ctn->chpn", x.float() * scale.mT[..., None], b.float())


def chunk_scan(x, c, scores, dt, decay, states):
    carried = torch.einsum("ctn,chpn->cthp", c.float(), states) * decay.exp().mT[..., None]
    fade = (decay[..., :, None] - decay[..., None, :]).clamp(max=0).exp().tril()
    weights = scores[:, None] * fade * dt[..., None, :]
    return carried + torch.einsum("chmt,cthp->cmhp", weights, x.float())


def latent_decode(q, cache, pages, lengths, scale, LATENT):
    keys = cache[pages.long()].flatten(1, 2).float()
    beyond = torch.arange(keys.shape[1], device=q.device) >= lengths[:, None, None]
    scores = (q.float() @ keys.mT * scale).masked_fill(beyond, -torch.inf)
    return scores.softmax(-1) @ keys[..., :LATENT]


def rotary(x, cos, sin):
    by_head = x.transpose(1, 2).float()
    lower, upper = by_head.chunk(2, -1)
    return by_head * cos + torch.cat([-upper, lower], -1) * sin


def block_sparse_backward(q, k, v, do, lse, delta, scale, WINDOW):
    q, k, v, do = q.float(), k.float(), v.float(), do.float()
    weights = torch.exp(q @ k.mT * scale - lse[..., None]).tril().triu(1 - WINDOW)
    change = weights * (do @ v.mT - delta[..., None])
    return {"dk": change.mT @ q * scale, "dv": weights.mT @ do}
