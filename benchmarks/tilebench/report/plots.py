"""The report's figures, as SVG. Each function gives None when the run has nothing to draw."""

from __future__ import annotations

import io
import math
import textwrap
import warnings
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, ParamSpec

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import FormatStrFormatter, MaxNLocator, NullFormatter

from tilebench.report.roofline import ceilings, classify
from tilebench.report.tables import NAMES, of_kind, seconds_by_contender
from tilebench.report.text import plain
from tilebench.report.trends import Series
from tilebench.rows import BASE, COMPILED, LIBRARY, OK, OURS, UPSTREAM, subject_of

P = ParamSpec("P")
COLOURS = {
    OURS: "#1f6fd0",
    UPSTREAM: "#e08a1e",
    LIBRARY: "#6b7580",
    BASE: "#8a5cc2",
    COMPILED: "#2a9d8f",
}
RED, GREEN, WIDTH = "#c9372c", "#1f845a", 11
LABEL_HEIGHT, PANEL_GAP, LONGEST_LABEL = 0.28, 0.65, 34  # inches, inches, characters
FEW_RUNS = 12  # up to this many are labelled by commit, and more by date
STYLE: Any = {
    "svg.fonttype": "none", "svg.hashsalt": "tilebench", "text.parse_math": False,
    "font.family": "sans-serif", "font.size": 9, "axes.titlesize": 9.5,
    "axes.spines.top": False, "axes.spines.right": False, "axes.edgecolor": "#9aa3ad",
    "axes.grid": True, "axes.axisbelow": True, "grid.color": "#e8ebee", "legend.frameon": False,
    "axes.formatter.useoffset": False, "axes.titlelocation": "left",
}  # fmt: skip


def _as_svg(draw: Callable[P, Figure | None]) -> Callable[P, str | None]:
    @wraps(draw)
    def render(*args: P.args, **kwargs: P.kwargs) -> str | None:
        with matplotlib.rc_context(STYLE), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph")  # the browser draws the text, in its fonts
            if (figure := draw(*args, **kwargs)) is None:
                return None
            figure.savefig(out := io.StringIO(), format="svg", metadata={"Date": None})
        return out.getvalue()

    return render


def _panels(count: int, columns: int = 4, height: float = 1.9) -> tuple[Figure, list[Any]]:
    """Spaced by hand: a layout engine takes seconds over dozens of panels."""
    lines = math.ceil(count / columns)
    figure = Figure((WIDTH, total := lines * height + 0.3))
    margins = {"left": 0.06, "right": 0.985, "top": 1 - 0.55 / total, "bottom": 0.5 / total}
    grid = figure.add_gridspec(lines, columns, hspace=0.62, wspace=0.3, **margins)
    return figure, [figure.add_subplot(grid[index]) for index in range(count)]


def _legend(figure: Figure, axes: Sequence[Any]) -> None:
    entries = {
        label: h for ax in axes for h, label in zip(*ax.get_legend_handles_labels(), strict=True)
    }
    figure.legend(entries.values(), entries.keys(), loc="upper left", ncols=4, borderpad=0)


@_as_svg
def speed(rows: pd.DataFrame) -> Figure | None:
    seconds, subject = seconds_by_contender(rows, "kernel"), subject_of(rows)
    others = [name for name in (BASE, UPSTREAM, LIBRARY, OURS) if name != subject]
    rivals = [name for name in others if (seconds[name] / seconds[subject]).notna().any()]
    if not rivals:
        return None
    figure = Figure((WIDTH, 4.2), layout="constrained")
    ax, places = figure.add_subplot(), np.arange(len(seconds))
    shown = [
        name for name in (subject, LIBRARY) if name != rivals[0] and seconds[name].notna().any()
    ]
    speeds = {name: seconds[rivals[0]] / seconds[name] for name in shown}
    for index, (name, values) in enumerate(speeds.items()):
        offset = (index - (len(shown) - 1) / 2) * 0.4
        colour = COLOURS[name] if name == subject else "#b9c0c8"
        bars = ax.bar(places + offset, values, 0.4, color=colour, label=NAMES[name])
        if name == subject:
            backing = {"facecolor": "white", "edgecolor": "none", "pad": 0.4, "alpha": 0.85}
            ax.bar_label(bars, fmt="%.2f", fontsize=8, padding=2, color=colour, bbox=backing)
    ax.axhline(1, color=COLOURS[rivals[0]], linewidth=1.2, label=NAMES[rivals[0]])
    ax.set_xticks(
        places,
        [plain(name)[:30] for name in seconds.index],
        rotation=40,
        ha="right",
        rotation_mode="anchor",
    )
    ax.set(
        ylabel=f"Speed, as a multiple of {NAMES[rivals[0]]}'s",
        xlim=(-0.7, max(len(places), 6) - 0.3),
    )
    ax.set_title(f"{plain(rows['machine'].iloc[0])}; higher is better")
    ax.grid(axis="x", visible=False)
    ax.legend(ncols=3, loc="lower right", bbox_to_anchor=(1, 0.98))
    return figure


def _label_runs(ax: Any, times: Any, commits: Any) -> Any:
    """The x of each run."""
    if len(times) <= FEW_RUNS:
        names = [plain(commit)[:7] for commit in commits]
        firsts = [i for i, name in enumerate(names) if i == 0 or name != names[i - 1]]
        ax.set_xticks(firsts, [names[i] for i in firsts], rotation=30, ha="right", fontsize=7)
        return np.arange(len(times))
    ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2, maxticks=5))  # type: ignore[no-untyped-call]
    ax.xaxis.set_major_formatter(ConciseDateFormatter(locator, show_offset=False))  # type: ignore[no-untyped-call]
    return pd.DatetimeIndex(times).tz_localize(None).to_numpy()


def _draw_series(ax: Any, title: str, x: Any, values: Any) -> None:
    ax.plot(
        x,
        values,
        color=COLOURS[OURS],
        linewidth=0.9,
        marker="o" if len(x) < 60 else "",
        markersize=2.5,
    )
    low, high = np.nanmin(values), np.nanmax(values)
    margin = max(0.1 * (high - low), 0.04 * high)  # so that mere noise looks flat
    ax.set(title=plain(title)[:34], ylim=(low - margin, high + margin))
    ax.yaxis.set_major_locator(MaxNLocator(3))


@_as_svg
def history(series: Sequence[Series]) -> Figure | None:
    if not series:
        return None
    figure, axes = _panels(len(series))
    for ax, one in zip(axes, series, strict=True):
        ratios = one.runs["ratio"].to_numpy()
        x = _label_runs(ax, one.runs["time"], one.runs["commit"])
        _draw_series(ax, one.workload if one.reference else f"{one.workload}, µs", x, ratios)
        for step in one.steps:
            colour = RED if ratios[step] > ratios[step - 1] else GREEN
            ax.axvline(x[step], color=colour, linewidth=0.9, linestyle="--")
    return figure


@_as_svg
def optimisation_history(ablations: pd.DataFrame) -> Figure | None:
    """Over the workloads that the latest run has, and only the runs that have them all."""
    timed = ablations.dropna(subset="worth")
    if timed["ratio"].isna().all():
        return None
    latest = timed.loc[timed["time"] == timed["time"].iloc[-1], "workload"].unique()
    timed = timed[timed["workload"].isin(latest)]
    complete = timed.groupby("time")["workload"].nunique() == len(latest)
    logs = timed.assign(log=np.log(timed["worth"]))
    means = logs.groupby(["time", "disabled"], observed=True)["log"].mean().unstack()[complete]
    means = means.dropna(axis=1, how="all")
    if len(means) < 2:
        return None
    commits = timed.drop_duplicates("time").set_index("time")["commit"][means.index]
    figure, axes = _panels(len(means.columns))
    for ax, name in zip(axes, means.columns, strict=True):
        _draw_series(ax, str(name), _label_runs(ax, means.index, commits), np.exp(means[name]))
    return figure


@_as_svg
def size_sweeps(rows: pd.DataFrame) -> Figure | None:
    swept = of_kind(rows, "sweep").dropna(subset="seconds")
    if swept.empty:
        return None
    parts = swept["point"].str.extract(r"^(.*)=(\d+)$")
    swept = swept.assign(
        axis=parts[0].str.replace(r"=\d+,", "=", regex=True), size=parts[1].astype(float)
    )
    groups = swept[swept["status"] == OK].groupby(["workload", "axis"], sort=False)
    figure, axes = _panels(len(groups), height=2.6)
    for ax, ((workload, axis), group) in zip(axes, groups, strict=True):
        work, unit = (
            (group["flops"] / 1e12, "TFLOP/s")
            if group["flops"].any()
            else (group["bytes"] / 1e9, "GB/s")
        )
        rates = group.assign(rate=work / group["seconds"] if work.any() else group["seconds"] * 1e6)
        for name, own in rates.sort_values("size").groupby("contender", sort=False):
            ax.plot(
                own["size"],
                own["rate"],
                "o-",
                markersize=3,
                zorder=3 if name == OURS else 2,
                color=COLOURS[str(name)],
                label=NAMES[str(name)],
            )
        ax.set_xscale("log", base=2)
        sizes = sorted(group["size"].unique())
        ax.set_xticks(sizes, map(_short, sizes))
        ax.set(
            title=f"{plain(str(workload))[:24]}, {unit if work.any() else 'µs'}",
            xlabel=axis,
            ylim=(0, None),
        )
    _legend(figure, axes)
    return figure


def _short(size: float) -> str:
    unit, suffix = next(
        pair for pair in ((2**20, "M"), (2**10, "K"), (1, "")) if size % pair[0] == 0
    )
    return f"{size // unit:.0f}{suffix}"


@_as_svg
def block_sweeps(rows: pd.DataFrame) -> Figure | None:
    tuned = of_kind(rows, "tuning")
    tuned = tuned[(tuned["status"] == OK) & (tuned["config"] != "")].dropna(subset="seconds")
    groups = tuned.groupby("workload", sort=False)
    if not len(groups):
        return None
    figure, axes = _labelled_panels([group["config"].nunique() for _, group in groups])
    for ax, (workload, group) in zip(axes, groups, strict=True):
        configs = list(group["config"].unique())
        for name, own in group.groupby("contender", sort=False):
            apart = (
                0.15 if name == subject_of(rows) else -0.15
            )  # or equal times would hide each other
            places = [configs.index(config) - apart for config in own["config"]]
            style = {"marker": "o" if name == OURS else "D", "markersize": 4.5, "alpha": 0.8}
            ax.plot(
                own["seconds"] * 1e6,
                places,
                linestyle="",
                color=COLOURS[str(name)],
                label=NAMES[str(name)],
                **style,
            )
        ax.set_yticks(range(len(configs)), _config_labels(configs), fontsize=8)
        ax.set(title=f"{plain(str(workload))[:30]}, µs", ylim=(len(configs) - 0.5, -0.5))
        ax.set_xlim(0, 1.08e6 * group["seconds"].max())
        ax.xaxis.set_major_locator(MaxNLocator(4))
    _legend(figure, axes)
    return figure


def _labelled_panels(heights: Sequence[int]) -> tuple[Figure, list[Any]]:
    """Two to a line, each as tall as its number of labels, with room for them on its left."""
    pairs = [heights[start : start + 2] for start in range(0, len(heights), 2)]
    total = sum(LABEL_HEIGHT * max(pair) + PANEL_GAP for pair in pairs) + 0.3
    figure, axes, top = Figure((WIDTH, total)), [], total - 0.55
    for pair in pairs:
        for column, count in enumerate(pair):
            height = LABEL_HEIGHT * count
            place = (column / 2 + 0.25, (top - height) / total, 0.235, height / total)
            axes.append(figure.add_axes(place))
        top -= LABEL_HEIGHT * max(pair) + PANEL_GAP
    return figure, axes


def _config_labels(configs: Sequence[str]) -> list[str]:
    """`BM=128,BN=64,num_warps=4,num_stages=3` as `BM=128 BN=64 w4 s3`, or if that is too long for
    any of them, as `128x64 w4 s3`."""
    named, bare = [], []
    for config in configs:
        settings = dict(item.partition("=")[::2] for item in plain(config).split(","))
        launch = [
            f"{key[4]}{settings.pop(key)}" for key in ("num_warps", "num_stages") if key in settings
        ]
        named.append(" ".join([*(f"{name}={value}" for name, value in settings.items()), *launch]))
        bare.append(" ".join(["x".join(settings.values()), *launch]).strip())
    labels = named if max(map(len, named)) <= LONGEST_LABEL else bare
    return [textwrap.fill(label, LONGEST_LABEL, max_lines=2, placeholder="…") for label in labels]


@_as_svg
def roofline(rows: pd.DataFrame) -> Figure | None:
    """Workloads that state no `flops` have no place here; the table has them."""
    points, peaks = of_kind(classify(rows), "kernel"), ceilings(rows)
    points = points[points["flops"] > 0]
    if points.empty:
        return None
    figure = Figure((WIDTH, 4.6), layout="constrained")
    ax, bandwidth = figure.add_subplot(), peaks.pop("copy")
    x, y = points["flops"] / points["bytes"], points["flops"] / points["seconds"] / 1e12
    span = np.geomspace(x.min() / 2, x.max() * 2, 200)
    for name, peak in peaks.items():
        ax.plot(span, np.minimum(span * bandwidth, peak) / 1e12, color="#9aa3ad", linewidth=1)
        ax.annotate(
            name,
            (span[-1], min(span[-1] * bandwidth, peak) / 1e12),
            ha="right",
            va="bottom",
            color="#5b6570",
        )
    for index, (name, a, b) in enumerate(zip(points["workload"], x, y, strict=True)):
        marker, colour = "osD^v"[index % 5], f"C{index % 10 + index // 10}"
        ax.plot(a, b, marker, color=colour, label=f" {plain(name)[:30]}", markersize=6)
    ax.set(xscale="log", yscale="log", xlabel="Operations per byte", ylabel="TFLOP/s")
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(FormatStrFormatter("%g"))
        axis.set_minor_formatter(NullFormatter())
    figure.legend(loc="outside right center")
    return figure
