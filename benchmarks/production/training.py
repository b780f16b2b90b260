"""Liger's layers at the sizes of Llama 3 8B, forward and backward.

Some overwrite their inputs, and so are given copies.
"""

from __future__ import annotations

import importlib
from typing import Any

import torch
from tensors import Maker, Step, forward_and_backward

WIDTH, VOCABULARY, QUERY_HEADS, KEY_HEADS, HEAD = 4096, 128256, 32, 8, 128


def _liger() -> Any:
    return importlib.import_module("liger_kernel.transformers.functional")


def _tokens(make: Maker) -> int:
    return make.size(8192, 4)


def rms_norm(make: Maker) -> Step:
    return forward_and_backward(
        lambda x, weight: _liger().liger_rms_norm(x, weight, 1e-6, in_place=False),
        make.normal(_tokens(make), WIDTH),
        make.normal(WIDTH),
    )


def layer_norm(make: Maker) -> Step:
    return forward_and_backward(
        lambda x, weight, bias: _liger().liger_layer_norm(x, weight, bias, 1e-6),
        make.normal(_tokens(make), WIDTH),
        make.normal(WIDTH),
        make.normal(WIDTH),
    )


def swiglu(make: Maker) -> Step:
    return forward_and_backward(
        lambda gate, up: _liger().liger_swiglu(gate.clone(), up.clone()),
        make.normal(_tokens(make), WIDTH),
        make.normal(_tokens(make), WIDTH),
    )


def rope(make: Maker) -> Step:
    tokens = _tokens(make)
    keys = make.normal(1, tokens, KEY_HEADS, HEAD)
    cos, sin = make.normal(2, 1, tokens, HEAD)

    def rotated_queries(queries: torch.Tensor) -> torch.Tensor:
        by_head = (each.clone().transpose(1, 2) for each in (queries, keys))
        return _liger().liger_rope(*by_head, cos, sin)[0]

    return forward_and_backward(rotated_queries, make.normal(1, tokens, QUERY_HEADS, HEAD))


def cross_entropy(make: Maker) -> Step:
    tokens = _tokens(make) // 2
    labels = make.integers(0, VOCABULARY, tokens, dtype=torch.int64)
    return forward_and_backward(
        lambda logits: _liger().liger_cross_entropy(logits.clone(), labels),
        make.normal(tokens, VOCABULARY),
    )


WORKLOADS = {
    "liger-rms-norm": rms_norm,
    "liger-layer-norm": layer_norm,
    "liger-swiglu": swiglu,
    "liger-rope": rope,
    "liger-cross-entropy": cross_entropy,
}
