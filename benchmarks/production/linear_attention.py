"""The operators of flash-linear-attention, on 4 sequences of 4,096 tokens and 16 heads of 128."""

from __future__ import annotations

import importlib
from functools import partial

import torch
from tensors import Maker, Step, forward_and_backward
from torch.nn.functional import logsigmoid, normalize

# What each takes after its queries, keys and values.
OPERATORS = {
    "chunk_gla": ["decay by channel"],
    "chunk_delta_rule": ["strength"],
    "chunk_gated_delta_rule": ["decay by head", "strength"],
    "chunk_kda": ["decay by channel", "strength"],
    "chunk_simple_gla": ["decay by head"],
    "parallel_attn": [],
    "fused_recurrent_gla": ["decay by channel"],
}
# The library refuses their backward pass on Hopper under Triton 3.6.
FORWARD_ONLY = ("chunk_gated_delta_rule", "chunk_simple_gla")


def operator(name: str, make: Maker) -> Step:
    function = getattr(importlib.import_module("fla.ops"), name)
    shape = make.size((4, 4096, 16, 128), (1, 64, 1, 32))
    extras = {
        "decay by channel": logsigmoid(make.normal(*shape, dtype=torch.float32)) / 16,
        "decay by head": logsigmoid(make.normal(*shape[:3], dtype=torch.float32)) / 16,
        "strength": make.normal(*shape[:3]).sigmoid(),
    }
    inputs = [normalize(make.normal(*shape), dim=-1) for _ in range(3)]
    inputs += [extras[extra] for extra in OPERATORS[name]]

    def output(*given: torch.Tensor) -> torch.Tensor:
        result = function(*given)
        return result[0] if isinstance(result, tuple) else result  # without the final state

    return (
        partial(output, *inputs) if name in FORWARD_ONLY else forward_and_backward(output, *inputs)
    )


WORKLOADS = {f"fla-{name.replace('_', '-')}": partial(operator, name) for name in OPERATORS}
