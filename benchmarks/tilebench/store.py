"""The history: one immutable Parquet file per run, and one JSON file per accepted change."""

from __future__ import annotations

import json
import secrets
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tilebench.files import require_writable, write_together
from tilebench.rows import COLUMNS, FORMAT, RUN_COLUMNS, SUMMARY_COLUMNS, Row

_TYPES = {
    "text": pa.string(),
    "time": pa.timestamp("us", "UTC"),
    "real": pa.float64(),
    "reals": pa.list_(pa.float32()),
}
_FORMAT_KEY = b"tilebench.format"
SCHEMA = pa.schema({n: _TYPES[kind] for n, kind in COLUMNS.items()}, {_FORMAT_KEY: str(FORMAT)})
SUMMARY = [*(name for name in RUN_COLUMNS if name != "about"), *SUMMARY_COLUMNS]
_FILES_PER_BATCH = 200


class DamagedFileWarning(UserWarning):
    """A file in the store cannot be read, and is left out."""


@dataclass(frozen=True)
class Acceptance:
    run: str
    workloads: tuple[str, ...]
    reason: str


def new_name(time: datetime) -> str:
    return f"{time:%Y%m%d-%H%M%S}-{secrets.token_hex(3)}"


def to_table(rows: Iterable[Row]) -> Any:
    filled = []
    for row in rows:
        medians = {
            summary: float(np.median(row[raw]))
            for summary, raw in (("seconds", "rounds"), ("ratio", "ratios"))
            if len(row.get(raw, ()))
        }
        texts = {key: json.dumps(value) for key, value in row.items() if isinstance(value, dict)}
        filled.append(
            {n: "" for n, kind in COLUMNS.items() if kind == "text"} | row | medians | texts
        )
    return pa.Table.from_pylist(filled, SCHEMA)


def to_frame(tables: Sequence[Any]) -> pd.DataFrame:
    frame: pd.DataFrame = pa.concat_tables([SCHEMA.empty_table(), *tables]).to_pandas()
    return frame


class Store:
    def __init__(self, folder: str | Path) -> None:
        self.folder = Path(folder)
        self.damaged: dict[Path, str] = {}

    def write(self, run: str, tables: Sequence[Any], finished: bool = True) -> Path:
        """Until it is finished, a run is rewritten whole, so a kill leaves its last full state."""
        partial = self.folder / "runs" / f"{run}.partial.parquet"
        path = partial.with_name(f"{run}.parquet") if finished else partial
        sink = pa.BufferOutputStream()
        pq.write_table(pa.concat_tables(tables), sink, compression="zstd", write_statistics=False)
        write_together(partial.parent, {partial.name: sink.getvalue().to_pybytes()})
        return partial.replace(path)

    def make_writable(self) -> None:
        """Fail now rather than after the measuring."""
        require_writable(self.folder / "runs")

    def is_partial(self, run: str) -> bool:
        return (self.folder / "runs" / f"{run}.partial.parquet").exists()

    def files(self) -> list[Path]:
        return sorted((self.folder / "runs").glob("*.parquet"))

    def load(
        self, columns: Sequence[str] = SUMMARY, runs: Iterable[str] | None = None
    ) -> pd.DataFrame:
        """Oldest first. For the whole history, text columns are categories, to save memory."""
        files = self.files()
        if runs is not None:
            wanted = set(runs)
            files = [file for file in files if file.name.partition(".")[0] in wanted]
        schema = pa.schema([SCHEMA.field(name) for name in dict.fromkeys(["time", *columns])])
        batches = []
        for start in range(0, len(files) or 1, _FILES_PER_BATCH):
            tables = (self._read(file, schema) for file in files[start : start + _FILES_PER_BATCH])
            batch = pa.concat_tables([schema.empty_table(), *filter(None, tables)])
            batches.append(_encode_text(batch) if runs is None else batch)
        frame: pd.DataFrame = pa.concat_tables(batches).to_pandas()
        if not frame["time"].is_monotonic_increasing:
            frame = frame.sort_values("time", kind="stable", ignore_index=True)
        return frame

    def details(self, runs: Iterable[str]) -> pd.DataFrame:
        return self.load([name for name in COLUMNS if name != "ptx"], runs)

    def _read(self, file: Path, schema: Any) -> Any:
        try:
            with pq.ParquetFile(file) as parquet:
                version = (parquet.metadata.metadata or {}).get(_FORMAT_KEY)
                if version is None:
                    raise ValueError("it was not written by tilebench")
                if int(version) > FORMAT:
                    raise ValueError(f"it has format {int(version)}; upgrade TinyTriton to read it")
                table = parquet.read(schema.names, use_threads=False)
            for field in schema:  # a column that is newer than the file
                if field.name not in table.schema.names:
                    blank = pa.scalar("" if field.type == pa.string() else None, field.type)
                    table = table.append_column(field, pa.repeat(blank, len(table)))
            table = table.select(schema.names)
            return table if table.schema.equals(schema) else table.cast(schema)
        except (OSError, ValueError, pa.ArrowException) as error:
            self._skip(file, error)
            return None

    def _skip(self, file: Path, error: Exception) -> None:
        if file not in self.damaged and file.exists():  # a running run renames its file
            self.damaged[file] = str(error).partition("\n")[0]
            warnings.warn(f"skipped {file}: {self.damaged[file]}", DamagedFileWarning, stacklevel=2)

    def accept(self, run: str, workloads: Sequence[str], reason: str) -> None:
        """Make that run the baseline of these workloads."""
        note = {"format": FORMAT, "run": run, "workloads": list(workloads), "reason": reason}
        name, text = f"{new_name(datetime.now(UTC))}.json", json.dumps(note, indent=2) + "\n"
        write_together(self.folder / "accepted", {name: text.encode()})

    def acceptances(self) -> list[Acceptance]:
        """Oldest first."""
        found = []
        for file in sorted((self.folder / "accepted").glob("*.json")):
            try:
                note = json.loads(file.read_bytes())
                workloads, reason = tuple(map(str, note["workloads"])), note.get("reason", "")
                found.append(Acceptance(str(note["run"]), workloads, str(reason)))
            except (OSError, ValueError, KeyError, TypeError) as error:
                self._skip(file, error)
        return found

    def accepted(self) -> Mapping[str, set[str]]:
        """For each workload, the runs that were accepted as its baseline."""
        runs: dict[str, set[str]] = {}
        for acceptance in self.acceptances():
            for workload in acceptance.workloads:
                runs.setdefault(workload, set()).add(acceptance.run)
        return runs


def _encode_text(table: Any) -> Any:
    columns = [
        pc.dictionary_encode(column.combine_chunks()) if column.type == pa.string() else column
        for column in table.columns
    ]
    return pa.table(columns, table.schema.names)


def load_history(
    folder: str | Path = "reports", columns: Sequence[str] | None = None
) -> pd.DataFrame:
    """Every stored measurement, one per row, oldest first. By default with all but the PTX."""
    return Store(folder).load(columns or [name for name in COLUMNS if name != "ptx"])
