"""Trains a small Llama, patched with Liger, on TinyTriton and on upstream Triton.

    python benchmarks/scripts/llama_training.py [--output FILE.json]

Needs a GPU, transformers, liger-kernel and upstream Triton. Each compiler gets a process of its own
with the same weights and batches. They take turns, so that both meet the same clocks.
The status is 1 if the losses differ by more than bf16 explains, or if our step is slower.
"""

from __future__ import annotations

import argparse
import json
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

STEPS, TIMED_STEPS, BATCH, LENGTH = 20, 60, 8, 512
MODEL = {
    "vocab_size": 32000,
    "hidden_size": 1024,
    "intermediate_size": 2816,
    "num_hidden_layers": 4,
    "num_attention_heads": 16,
    "num_key_value_heads": 4,
}
LOSS_TOLERANCE = 2**-7  # relative: one unit in bf16's last place
TIME_TOLERANCE = 1.02
LAUNCHERS = {"tinytriton": ["-m", "tinytriton", "run"], "triton": []}


def train() -> None:
    """Take a step for each line of input, and report it on a line of output."""
    report, sys.stdout = sys.stdout, sys.stderr
    import torch
    from liger_kernel.ops import rms_norm
    from liger_kernel.transformers import apply_liger_kernel_to_llama
    from transformers import LlamaConfig, LlamaForCausalLM

    apply_liger_kernel_to_llama()
    torch.manual_seed(0)
    with torch.device("cuda"):
        model = LlamaForCausalLM(LlamaConfig(**MODEL)).to(torch.bfloat16).train()
    optimiser = torch.optim.AdamW(model.parameters(), lr=3e-4)
    for _ in sys.stdin:
        # Counting up from a random start can be learnt, so the loss falls.
        starts = torch.randint(1000, (BATCH, 1), device="cuda")
        tokens = starts + torch.arange(LENGTH, device="cuda")
        torch.cuda.synchronize()
        start = time.perf_counter()
        loss = model(input_ids=tokens, labels=tokens).loss
        loss.backward()
        optimiser.step()
        optimiser.zero_grad()
        torch.cuda.synchronize()
        step = {"ms": (time.perf_counter() - start) * 1000, "loss": loss.item()}
        step |= {"compiler": rms_norm.triton.__name__, "gpu": torch.cuda.get_device_name()}
        print(json.dumps(step), file=report, flush=True)


def take_turns() -> dict[str, list[dict[str, Any]]]:
    pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    workers: dict[str, Any] = {
        name: subprocess.Popen([sys.executable, *launcher, __file__, "--worker"], **pipes)
        for name, launcher in LAUNCHERS.items()
    }
    steps: dict[str, list[dict[str, Any]]] = {name: [] for name in workers}
    try:
        for _ in range(STEPS + TIMED_STEPS):
            for name, worker in workers.items():
                worker.stdin.write("step\n")
                if not (line := worker.stdout.readline()):
                    print(f"training on {name} failed", file=sys.stderr)
                    raise SystemExit(2)
                steps[name].append(json.loads(line))
                assert steps[name][-1]["compiler"] == name
    finally:
        for worker in workers.values():
            worker.kill()
    return steps


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--output", type=Path, help="write every loss and time here, as JSON")
    parser.add_argument("--worker", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.worker:
        train()
        return 0
    steps = take_turns()
    losses = {name: [step["loss"] for step in each[:STEPS]] for name, each in steps.items()}
    times = {name: [round(step["ms"], 3) for step in each[STEPS:]] for name, each in steps.items()}
    differences = [abs(ours / theirs - 1) for ours, theirs in zip(*losses.values(), strict=True)]
    ratio = statistics.median(ours / theirs for ours, theirs in zip(*times.values(), strict=True))
    for name in steps:
        course = f"loss {losses[name][0]:.4f} to {losses[name][-1]:.4f}"
        print(f"{name}: {course}, median step {statistics.median(times[name]):.2f} ms")
    print(f"losses differ by at most {max(differences):.2%}; a step takes {ratio:.3f}x upstream's")
    if arguments.output:
        record = {"gpu": steps["triton"][0]["gpu"], "model": MODEL, "losses": losses, "ms": times}
        arguments.output.write_text(json.dumps(record) + "\n")
    agree = all(difference <= LOSS_TOLERANCE for difference in differences)
    return 0 if agree and ratio <= TIME_TOLERANCE else 1


if __name__ == "__main__":
    sys.exit(main())
