"""Which of the shipped workloads make up each headline figure."""

MEMORY_BOUND = (
    "add-f32", "add-f16-odd", "swiglu-bf16", "dropout-f32", "transpose-f16", "softmax-f16-4096",
    "softmax-f32-1000", "layer-norm-bf16", "cross-entropy-50257", "column-sum-bf16", "cumsum-f32",
)  # fmt: skip
DENSE_MATMULS = ("matmul-f16-2048", "matmul-f16-4096", "matmul-bf16-8192")
WIDE_ATTENTION = ("attention-d128", "attention-d128-causal")
SIXTEEN_BIT_DOTS = (
    *DENSE_MATMULS, "matmul-f16-ragged", "matmul-bias-silu", "matmul-decode",
    "attention-d64", *WIDE_ATTENTION,
)  # fmt: skip
YARDSTICK = (*MEMORY_BOUND, *SIXTEEN_BIT_DOTS, "matmul-tf32", "matmul-fp8")
OTHER_STYLES = (
    "matmul-wrapped", "matmul-batched", "matmul-split-k", "attention-strided", "attention-backward",
)  # fmt: skip
HELD_OUT = (
    "grouped-matmul", "linear-gelu-saved", "chunk-state", "chunk-scan", "latent-decode",
    "welford-norm", "rotary", "block-sparse-backward",
)  # fmt: skip

# The workloads whose launch is timed on the host, and whether each call gets fresh buffers.
LAUNCHES = {"add-f32": False, "matmul-f16-2048": True}

# What the interpreters run: a workload, at these sizes and with these tiles.
INTERPRETED = (
    ("add-f32", {"n": 2**20}, {"BLOCK": 1024}),
    ("softmax-f32-1000", {"rows": 1024}, {"num_warps": 4}),
    ("matmul-f16-2048", {"M": 512, "N": 512, "K": 512}, {"BM": 64, "BN": 64, "BK": 32}),
    ("attention-d64", {"heads": 4, "length": 512}, {"BM": 64, "BN": 64}),
)

SWEEPS = {
    "add-f32": "n=16384,262144,4194304,16777216",
    "softmax-f16-4096": "cols=256,1024,16384",
    "matmul-f16-4096": "M=N=K=512,1024,2048,8192",
    "attention-d128": "length=512,1024,2048",
}

CPU_MEMORY_BOUND = (
    "cpu-add", "cpu-swiglu", "cpu-dropout", "cpu-transpose", "cpu-softmax", "cpu-layer-norm",
    "cpu-cross-entropy", "cpu-column-sum", "cpu-cumsum",
)  # fmt: skip
CPU_YARDSTICK = (*CPU_MEMORY_BOUND, "cpu-matmul", "cpu-attention")

# A launch of one program: the workload, its size and its tile.
CPU_LAUNCH = "cpu-add", {"n": 1024}, {"BLOCK": 1024}

# Memory is measured at this value of a parameter that the grid grows with, and at ten times that.
CPU_MEMORY = {
    "cpu-add": ("n", 2**22),
    "cpu-softmax": ("rows", 1024),
    "cpu-matmul": ("M", 1024),
    "cpu-attention": ("heads", 8),
}
