"""Right answers and library calls that are too long for an expression."""

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

WORD = 0xFFFFFFFF


def philox(seed, counter):
    """The first word of Philox 4x32-10, computed in int64."""
    c0, c1, c2, c3 = counter, *[torch.zeros_like(counter)] * 3
    k0, k1 = seed & WORD, seed >> 32
    for _ in range(10):
        even, odd = c0 * 0xD2511F53, c2 * 0xCD9E8D57
        c0, c2 = ((odd >> 32) ^ c1 ^ k0) & WORD, ((even >> 32) ^ c3 ^ k1) & WORD
        c1, c3 = odd, even  # their high words are masked off where they are used
        k0, k1 = (k0 + 0x9E3779B9) & WORD, (k1 + 0xBB67AE85) & WORD
    return c0


def dropout(x, p, seed):
    bits = philox(seed, torch.arange(x.numel(), device=x.device))
    uniform = torch.minimum(bits, WORD - bits).float() * 4.6566127342e-10
    return torch.where(uniform > p, x / (1 - p), 0.0)


def attention(q, k, v, scale, length, CAUSAL):
    future = torch.ones(length, length, dtype=torch.bool, device=q.device).triu(1)
    out = torch.empty_like(q, dtype=torch.float32)
    for first in range(0, q.shape[1], 8):  # a few heads at a time, to bound the scores' memory
        heads = slice(first, first + 8)
        scores = (q[:, heads].float() * scale) @ k[:, heads].float().mT
        if CAUSAL:
            scores.masked_fill_(future, -torch.inf)
        out[:, heads] = scores.softmax(-1) @ v[:, heads].float()
    return out


def cudnn_attention(q, k, v, CAUSAL):
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        return torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=CAUSAL)
