"""vLLM's attention, mixture of experts and quantised products.

Where vLLM has a table of tiles for a model of GPU, its default is used instead, so that a workload
is the same everywhere.
"""

from __future__ import annotations

import importlib
import itertools
from functools import partial
from typing import Any

import torch
import triton.language as tl
from tensors import Maker, Step
from torch.nn.functional import pad

FP8, FP32 = torch.float8_e4m3fn, torch.float32
HEAD, PAGE, GROUP = 128, 16, 128  # channels; tokens; numbers that share a scale
QUANTISED = "model_executor.layers.quantization"


def _vllm(module: str) -> Any:
    return importlib.import_module(f"vllm.{module}")


def paged_attention(make: Maker, sequences: int, new: int) -> Step:
    """Each sequence has `new` queries, and its keys in pages that are scattered over the cache."""
    sequences, new, context = make.size((sequences, new, 2048), (2, min(new, 32), 64))
    pages = sequences * context // PAGE
    queries = make.normal(sequences * new, 32, HEAD)
    return partial(
        _vllm("v1.attention.ops.triton_unified_attention").unified_attention,
        q=queries,
        k=make.normal(pages, PAGE, 8, HEAD),
        v=make.normal(pages, PAGE, 8, HEAD),
        out=torch.empty_like(queries),
        cu_seqlens_q=make.indices(new * torch.arange(sequences + 1)),
        max_seqlen_q=new,
        seqused_k=make.indices(context - 3 * torch.arange(sequences)),
        max_seqlen_k=context,
        softmax_scale=HEAD**-0.5,
        causal=True,
        window_size=(-1, -1),
        block_table=make.indices(torch.randperm(pages).view(sequences, -1)),
        softcap=0,
        **dict.fromkeys(("q_descale", "k_descale", "v_descale")),
    )


def varlen_attention(make: Maker) -> Step:
    lengths = make.size([3000, 517, 2048, 1111, 4001, 900], [40, 70])
    query_heads, key_heads = make.size((32, 8), (2, 1))
    queries = make.normal(sum(lengths), query_heads, HEAD)
    return partial(
        _vllm("v1.attention.ops.triton_prefill_attention").context_attention_fwd,
        q=queries,
        k=make.normal(sum(lengths), key_heads, HEAD),
        v=make.normal(sum(lengths), key_heads, HEAD),
        o=torch.empty_like(queries),
        b_start_loc=make.indices([0, *itertools.accumulate(lengths[:-1])]),
        b_seq_len=make.indices(lengths),
        max_input_len=max(lengths),
    )


def experts(
    make: Maker, tokens: int, tile: tuple[int, int, int], warps: int, stages: int, fp8: bool = False
) -> Step:
    """Each token goes to 4 experts. An expert's rows are padded to whole tiles."""
    tokens, count, n, k = make.size((tokens, 32, 3072, 4096), (min(tokens, 64), 4, 256, 256))
    top, height, dtype = 4, tile[0], FP8 if fp8 else torch.bfloat16
    choices = torch.rand(tokens, count).argsort()[:, :top].flatten()
    rows = [torch.where(choices == expert)[0] for expert in range(count)]
    rows = [pad(own, (0, -len(own) % height), value=len(choices)) for own in rows]
    tiles = torch.tensor([len(own) // height for own in rows])
    config = dict(zip(("BLOCK_SIZE_M", "BLOCK_SIZE_N", "BLOCK_SIZE_K"), tile, strict=True))
    config |= {"GROUP_SIZE_M": 1 if height == 16 else 8, "num_warps": warps, "num_stages": stages}
    return partial(
        _vllm("model_executor.layers.fused_moe.fused_moe").invoke_fused_moe_triton_kernel,
        A=make.normal(tokens, k, dtype=dtype),
        B=make.normal(count, n, k, dtype=dtype),
        C=make.normal(tokens, top, n),
        A_scale=make.normal(tokens, k // GROUP, dtype=FP32) if fp8 else None,
        B_scale=make.normal(count, n // GROUP, k // GROUP, dtype=FP32) if fp8 else None,
        topk_weights=make.normal(tokens, top, dtype=FP32),
        sorted_token_ids=make.indices(torch.cat(rows)),
        expert_ids=make.indices(torch.repeat_interleave(tiles)),
        num_tokens_post_padded=make.indices([sum(map(len, rows))]),
        mul_routed_weight=True,
        top_k=top,
        config=config,
        compute_type=tl.bfloat16,
        use_fp8_w8a8=fp8,
        use_int8_w8a8=False,
        use_int8_w8a16=False,
        use_int4_w4a16=False,
        per_channel_quant=False,
        block_shape=[GROUP, GROUP] if fp8 else None,
    )


def block_fp8(make: Maker, tokens: int) -> Step:
    m, n, k = make.size((tokens, 4096, 7168), (min(tokens, 64), 128, 256))
    module = _vllm(f"{QUANTISED}.utils.fp8_utils")
    module.get_w8a8_block_fp8_configs = lambda *sizes: None
    return partial(
        module.w8a8_triton_block_scaled_mm,
        A=make.normal(m, k, dtype=FP8),
        B=make.normal(n, k, dtype=FP8),
        As=make.normal(m, k // GROUP, dtype=FP32),
        Bs=make.normal(n // GROUP, k // GROUP, dtype=FP32),
        block_size=[GROUP, GROUP],
        output_dtype=torch.bfloat16,
    )


def int4(make: Maker, tokens: int) -> Step:
    m, n, k = make.size((tokens, 8192, 4096), (min(tokens, 32), 64, 256))
    return partial(
        _vllm(f"{QUANTISED}.awq_triton").awq_gemm_triton,
        input=make.normal(m, k, dtype=torch.float16),
        qweight=make.integers(0, 2**31 - 1, k, n // 8, dtype=torch.int32),
        scales=make.normal(k // GROUP, n, dtype=torch.float16) / 100,
        qzeros=make.integers(0, 2**31 - 1, k // GROUP, n // 8, dtype=torch.int32),
        split_k_iters=8,
    )


def int8(make: Maker) -> Step:
    n = make.size(4096, 128)
    return partial(
        _vllm(f"{QUANTISED}.compressed_tensors.triton_scaled_mm").triton_scaled_mm,
        input=make.integers(-99, 99, n, n, dtype=torch.int8),
        weight=make.integers(-99, 99, n, n, dtype=torch.int8).T,
        scale_a=make.normal(n, 1, dtype=FP32),
        scale_b=make.normal(n, 1, dtype=FP32),
        out_dtype=torch.bfloat16,
    )


def persistent_matmul(make: Maker) -> Step:
    n, module = make.size(4096, 128), _vllm("model_executor.determinism.batch_invariant")
    module._get_matmul_config = lambda m, n, k, dtype, default: default
    if make.small:  # it would ask a GPU
        module.num_compute_units, module._BLOCK_SIZES_RESOLVED = lambda device: 2, True
    return partial(module.matmul_persistent, make.normal(n, n), make.normal(n, n).T)


WORKLOADS = {
    "vllm-paged-prefill": partial(paged_attention, sequences=8, new=1024),
    "vllm-paged-decode": partial(paged_attention, sequences=128, new=1),
    "vllm-varlen-attention": varlen_attention,
    "vllm-moe-bf16": partial(experts, tokens=4096, tile=(128, 256, 64), warps=8, stages=4),
    "vllm-moe-decode": partial(experts, tokens=64, tile=(16, 64, 128), warps=4, stages=3),
    "vllm-moe-fp8": partial(experts, tokens=4096, tile=(64, 128, 128), warps=4, stages=3, fp8=True),
    "vllm-block-fp8-prefill": partial(block_fp8, tokens=4096),
    "vllm-block-fp8-decode": partial(block_fp8, tokens=32),
    "vllm-awq-prefill": partial(int4, tokens=512),
    "vllm-awq-decode": partial(int4, tokens=16),
    "vllm-int8": int8,
    "vllm-persistent-matmul": persistent_matmul,
}
