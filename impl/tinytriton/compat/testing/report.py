"""Sweeps a benchmark over sizes and contenders, into a table and a plot."""

from __future__ import annotations

import html
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass
class Benchmark:
    """One plot: a point per item of `x_vals`, and a line per item of `line_vals`."""

    x_names: Sequence[str]
    x_vals: Sequence[Any]
    line_arg: str
    line_vals: Sequence[Any]
    line_names: Sequence[str]
    plot_name: str
    args: Mapping[str, Any]
    xlabel: str = ""
    ylabel: str = ""
    x_log: bool = False
    y_log: bool = False
    styles: Sequence[tuple[str, str]] | None = None


class Mark:
    """`fn` returns one figure, or a figure with its low and its high."""

    def __init__(self, fn: Callable[..., Any], benchmarks: Benchmark | Sequence[Benchmark]):
        self.fn, self.benchmarks = fn, benchmarks

    def run(
        self,
        show_plots: bool = False,
        print_data: bool = False,
        save_path: str = "",
        return_df: bool = False,
        diff_col: bool = False,
        save_precision: int = 6,
        **kwargs: Any,
    ) -> Any:
        benches = [self.benchmarks] if isinstance(self.benchmarks, Benchmark) else self.benchmarks
        folder, tables = Path(save_path), []
        if save_path:
            folder.mkdir(parents=True, exist_ok=True)
        for bench in benches:
            table, results = self._measure(bench, kwargs)
            if bench.plot_name and (show_plots or save_path):
                _plot(bench, table, results, folder if save_path else None, show_plots)
            if diff_col and len(bench.line_vals) == 2:
                table["Diff"] = table.iloc[:, -1] - table.iloc[:, -2]
            if print_data:
                print(f"{bench.plot_name}:\n{table.to_string()}")
            if save_path:
                digits = f"%.{save_precision}f"
                table.to_csv(folder / f"{bench.plot_name}.csv", float_format=digits, index=False)
            tables.append(table)
        if save_path:
            images = "".join(f'<img src="{html.escape(b.plot_name)}.png">\n' for b in benches)
            (folder / "results.html").write_text(f"<!doctype html>\n{images}", encoding="utf-8")
        if return_df:
            return tables[0] if isinstance(self.benchmarks, Benchmark) else tables
        return None

    def _measure(self, bench: Benchmark, kwargs: Mapping[str, Any]) -> tuple[Any, list[list[Any]]]:
        """The table, and per point and line the figure, its low and its high."""
        import pandas as pd

        rows, results = [], []
        for x in bench.x_vals:
            point = x if isinstance(x, list | tuple) else [x] * len(bench.x_names)
            named = {**dict(zip(bench.x_names, point, strict=True)), **bench.args, **kwargs}
            figures = [self.fn(**named, **{bench.line_arg: line}) for line in bench.line_vals]
            results.append([f if isinstance(f, list | tuple) else (f, f, f) for f in figures])
            rows.append([*point, *(result[0] for result in results[-1])])
        unit = f" ({bench.ylabel})" if bench.ylabel else ""
        columns = [*bench.x_names, *(f"{name}{unit}" for name in bench.line_names)]
        return pd.DataFrame(rows, columns=columns), results


def perf_report(benchmarks: Benchmark | Sequence[Benchmark]) -> Callable[..., Mark]:
    """Decorates a function that measures one point. `.run()` then measures them all."""
    return lambda fn: Mark(fn, benchmarks)


def _plot(
    bench: Benchmark, table: Any, results: list[list[Any]], folder: Path | None, show: bool
) -> None:
    import matplotlib.pyplot as plt
    import numpy as np

    figure, axes = plt.subplots()
    xs = table.iloc[:, 0]
    for at, name in enumerate(bench.line_names):
        colour, dashes = bench.styles[at] if bench.styles else (None, None)
        middle, low, high = np.array([point[at] for point in results], float).T
        (line,) = axes.plot(xs, middle, label=name, color=colour, linestyle=dashes)
        axes.fill_between(xs, low, high, color=line.get_color(), alpha=0.2)
    axes.set(xlabel=bench.xlabel or bench.x_names[0], ylabel=bench.ylabel)
    if bench.x_log:
        axes.set_xscale("log")
    if bench.y_log:
        axes.set_yscale("log")
    axes.legend()
    if folder:
        figure.savefig(folder / f"{bench.plot_name}.png")
    if show:
        plt.show()
    plt.close(figure)
