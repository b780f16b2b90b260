"""The headline figures, each beside the target that the project set itself."""

from __future__ import annotations

from collections.abc import Sequence

import pandas as pd

from tilebench import yardstick
from tilebench.judge.statistics import geometric_mean
from tilebench.report.cpu_tables import memory_growth, speedups
from tilebench.report.tables import Cell, Table, seconds_by_contender
from tilebench.rows import COMPILED, LIBRARY, OURS, UPSTREAM, is_on_cpu

Figure = list[str | Cell]  # a row of the table; empty if it was not measured

_IN_BRIEF = (
    "Speed against Triton", "— without the best", "Best against Triton", "Worst against Triton",
    "Worst dense matmul", "Worse of attention", "Cold compile", "Warm launch", "Interpreter",
)  # fmt: skip


def brief_table(rows: pd.DataFrame) -> Table:
    """The headline figures that a README repeats, without their targets."""
    whole = headline_table(rows)
    kept = [
        [title, value, of]
        for title, value, *_, of in whole.rows
        if is_on_cpu(rows) or str(title).startswith(_IN_BRIEF)
    ]
    return Table(whole.title, ["Figure", "Measured", "Of"], kept, left=(0, 2))


def headline_table(rows: pd.DataFrame) -> Table:
    figures = _cpu_figures(rows) if is_on_cpu(rows) else _gpu_figures(rows)
    caption = "A figure that lacks some of its workloads meets no target."
    header = ["Figure", "Measured", "Target", "Met", "Of"]
    return Table("Headline figures", header, [row for row in figures if row], caption, (0, 3, 4))


def _gpu_figures(rows: pd.DataFrame) -> list[Figure]:
    speed, cold, launch, interpret = (
        seconds_by_contender(rows, kind) for kind in ("kernel", "compile", "launch", "interpret")
    )
    triton, library = speed[UPSTREAM] / speed[OURS], speed[LIBRARY] / speed[OURS]
    the_better = speed[[UPSTREAM, LIBRARY]].min(axis=1) / speed[OURS]
    cold_cost, launch_cost = cold[OURS] / cold[UPSTREAM], launch[OURS] / launch[UPSTREAM]
    every, interpreted = yardstick.YARDSTICK, [entry[0] for entry in yardstick.INTERPRETED]
    best = list(triton.reindex(list(every)).dropna().nlargest(1).index)
    return [
        _mean("Speed against Triton", triton, every, 1.10),
        _mean("— without the best", triton, [name for name in every if name not in best]),
        _mean("— memory-bound workloads", triton, yardstick.MEMORY_BOUND, 0.95),
        _mean("— 16-bit matmuls and attention", triton, yardstick.SIXTEEN_BIT_DOTS, 0.5),
        _mean("Speed against PyTorch", library, every),
        _mean("Best against Triton", triton, best),
        _worst("Worst against Triton", triton, every, 0.97),
        _worst("Worst against the better of the two", the_better, every),
        _worst("Worst dense matmul against cuBLAS", library, yardstick.DENSE_MATMULS, 0.95),
        _worst("Worse of attention-d128 against Triton", triton, yardstick.WIDE_ATTENTION, 1.15),
        _worst("Worse of attention-d128 against cuDNN", library, yardstick.WIDE_ATTENTION),
        _worst("Worst of the other styles against Triton", triton, yardstick.OTHER_STYLES, 0.97),
        _mean("Held-out kernels against Triton", triton, yardstick.HELD_OUT, 1.05),
        _worst("Worst held-out kernel against Triton", triton, yardstick.HELD_OUT, 0.95),
        _mean("Cold compile time over Triton's", cold_cost, every, 0.7, is_cost=True),
        _mean("Warm launch time over Triton's", launch_cost, ["add-f32"], 0.6, is_cost=True),
        _mean("Warm launch time over Triton's", launch_cost, ["matmul-f16-2048"]),
        _mean(
            "Interpreter speed against Triton's",
            interpret[UPSTREAM] / interpret[OURS],
            interpreted,
            10,
        ),
    ]


def _cpu_figures(rows: pd.DataFrame) -> list[Figure]:
    speed, cold, launch = (
        seconds_by_contender(rows, kind) for kind in ("kernel", "compile", "launch")
    )
    eager, compiled = speed[LIBRARY] / speed[OURS], speed[COMPILED] / speed[OURS]
    streaming, matmul = yardstick.CPU_MEMORY_BOUND, ["cpu-matmul"]
    launch_cost, growth = launch[OURS] / launch[LIBRARY], memory_growth(rows)
    return [
        _mean("Memory-bound kernels against eager PyTorch", eager, streaming, 1.3),
        _mean("— against torch.compile", compiled, streaming),
        _worst("Worst of them against eager PyTorch", eager, streaming, 0.8),
        _mean("Matmul against PyTorch's BLAS", eager, matmul, 0.6),
        _mean("Attention against scaled_dot_product_attention", eager, ["cpu-attention"], 0.6),
        _mean("Two threads against one", speedups(rows)[2], matmul, 1.7),
        _most("Longest cold compile", cold[OURS], yardstick.CPU_YARDSTICK, 2, " s"),
        _mean("Warm launch time over torch.add's", launch_cost, ["cpu-add"], 4, is_cost=True),
        _most("More memory at ten times the size", growth, [*yardstick.CPU_MEMORY], 1, " MB"),
    ]


def _mean(
    title: str,
    ratios: pd.Series[float],
    names: Sequence[str],
    target: float = 0,
    is_cost: bool = False,
) -> Figure:
    found = ratios.reindex(list(names)).dropna()
    if found.empty:
        return []
    of = names[0] if len(names) == 1 else f"geometric mean of {_count(found, names)}"
    return _row(title, geometric_mean(found), target, is_cost, len(found) == len(names), of)


def _worst(title: str, ratios: pd.Series[float], names: Sequence[str], target: float = 0) -> Figure:
    found = ratios.reindex(list(names)).dropna()
    if found.empty:
        return []
    of = f"{found.idxmin()}, among {_count(found, names)}"
    return _row(title, found.min(), target, False, len(found) == len(names), of)


def _most(
    title: str, costs: pd.Series[float], names: Sequence[str], target: float, unit: str
) -> Figure:
    found = costs.reindex(list(names)).dropna()
    if found.empty:
        return []
    of = f"{found.idxmax()}, among {_count(found, names)}"
    return _row(title, found.max(), target, True, len(found) == len(names), of, unit)


def _count(found: pd.Series[float], names: Sequence[str]) -> str:
    return str(len(names)) if len(found) == len(names) else f"only {len(found)} of {len(names)}"


def _row(
    title: str, value: float, target: float, is_cost: bool, complete: bool, of: str, unit: str = "x"
) -> Figure:
    if not target:
        return [title, f"{value:.3f}{unit}", "", "", of]
    met = complete and (value <= target if is_cost else value >= target)
    goal = f"{'≤' if is_cost else '≥'} {target:.2f}{unit}"
    return [
        title,
        f"{value:.3f}{unit}",
        goal,
        Cell("yes", "good") if met else Cell("no", "bad"),
        of,
    ]
