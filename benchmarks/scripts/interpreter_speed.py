"""Times the interpreter on four yardstick kernels, beside upstream Triton's interpreter.

    python benchmarks/scripts/interpreter_speed.py [--upstream-python PATH] [--json FILE]

Each runs in its own process on one thread. A time is the least CPU time of the warm calls.
"""

from __future__ import annotations

import argparse
import importlib.util
import json
import os
import resource
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch

KERNELS = Path(__file__).resolve().parents[1] / "cases" / "yardstick" / "kernels.py"
_ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


def workloads(kernels: Any) -> Iterator[tuple[str, Callable[[], object], Any, Any]]:
    """Each one's name, its launch, its output and what that must hold."""
    torch.manual_seed(0)
    x, y, total = torch.randn(3, 1 << 20)
    yield "add", lambda: kernels.add[(1024,)](x, y, total, 1 << 20, 1024), total, x + y

    rows, weights = torch.randn(2, 1024, 1000)
    yield (
        "softmax",
        lambda: kernels.softmax[(1024,)](rows, weights, 1000, 1024),
        weights,
        rows.softmax(1),
    )

    a, b, c = torch.randn(3, 512, 512).half()
    sizes = (512, 512, 512, 512, 1, 512, 1, 64, 64, 32)
    yield "matmul", lambda: kernels.matmul[(64,)](a, b, None, c, *sizes), c, a.float() @ b.float()

    q, k, v, out = torch.randn(4, 4, 512, 64).half()
    attended = (q.float() @ k.float().mT / 8).softmax(-1) @ v.float()
    settings = (512, 1 / 8, 64, False, 64, 64)
    yield "attention", lambda: kernels.attention[(8, 4)](q, k, v, out, *settings), out, attended


def load_kernels(implementation: str) -> Any:
    if implementation == "tinytriton":
        import tinytriton

        return tinytriton.load_module(KERNELS)
    spec = importlib.util.spec_from_file_location("kernels", KERNELS)
    assert spec and spec.loader
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def measure(implementation: str, calls: int) -> dict[str, Any]:
    seconds = {}
    for name, launch, output, expected in workloads(load_kernels(implementation)):
        launch()
        torch.testing.assert_close(
            output.float(), expected, rtol=2e-3, atol=2e-3 * float(expected.std())
        )
        samples = []
        for _ in range(calls):
            start = time.process_time()
            launch()
            samples.append(time.process_time() - start)
        seconds[name] = min(samples)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return {"seconds": seconds, "peak_mb": peak / (1e6 if sys.platform == "darwin" else 1e6 / 1024)}


def in_own_process(python: str, implementation: str, calls: int) -> Any:
    command = [python, __file__, "--measure", implementation, "--calls", str(calls)]
    environment = os.environ | _ONE_THREAD | {"TRITON_INTERPRET": "1"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if done.returncode:
        reason = done.stderr.strip().rpartition("\n")[2]
        print(f"{python} could not measure {implementation}: {reason}", file=sys.stderr)
        sys.exit(2)
    return json.loads(done.stdout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--upstream-python", default=sys.executable, help="one that has Triton")
    parser.add_argument("--calls", type=int, default=5, choices=range(1, 101), metavar="N")
    parser.add_argument("--json", type=Path, help="also write the figures there")
    parser.add_argument("--measure", choices=["tinytriton", "triton"], help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.measure:
        print(json.dumps(measure(options.measure, options.calls)))
        return
    theirs = in_own_process(options.upstream_python, "triton", options.calls)
    ours = in_own_process(sys.executable, "tinytriton", options.calls)
    ratios = {name: theirs["seconds"][name] / own for name, own in ours["seconds"].items()}
    print("| Kernel | TinyTriton, ms | Triton, ms | Ratio |\n|---|---|---|---|")
    for name, ratio in ratios.items():
        own, other = (1000 * run["seconds"][name] for run in (ours, theirs))
        print(f"| {name} | {own:.1f} | {other:.0f} | {ratio:.0f}x |")
    mean = statistics.geometric_mean(ratios.values())
    print(f"\nGeometric mean {mean:.0f}x. Peak memory {ours['peak_mb']:.0f} MB, with PyTorch.")
    if options.json:
        figures = {"tinytriton": ours, "triton": theirs, "geometric_mean": mean}
        options.json.write_text(json.dumps(figures, indent=2) + "\n")


if __name__ == "__main__":
    main()
