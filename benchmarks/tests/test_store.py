import csv
from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pandas.testing import assert_frame_equal

from tilebench import load_history
from tilebench.errors import BenchError
from tilebench.judge.history import History
from tilebench.rows import COLUMNS
from tilebench.store import DamagedFileWarning, Store, new_name

STORED = Path(__file__).parents[2] / "reports"


def test_the_history_is_one_tidy_frame(nights, tmp_path):
    nights.write(nights.kernel(ratios=[1, 2, 6]), nights.kernel("v", None, status="wrong"))
    nights.write(nights.kernel(), finished=False)
    history = load_history(tmp_path)
    assert list(history.commit) == ["c1", "c1", "c2"]
    assert history.ratio[0] == 2 and list(history.ratios[0]) == [1, 2, 6]
    assert history.seconds.isna()[1]


def test_an_empty_or_absent_store_is_an_empty_history(tmp_path):
    assert load_history(tmp_path / "absent").empty


def test_runs_that_start_together_get_different_names():
    now = datetime.now(UTC)
    assert len({new_name(now) for _ in range(20)}) == 20


@pytest.mark.parametrize("damage", ["cut", "empty", "foreign", "future"])
def test_a_damaged_file_is_named_and_skipped(nights, tmp_path, damage):
    nights.write(nights.kernel())
    good, bad = nights.store.files()[0], tmp_path / "runs/bad.parquet"
    if damage in ("cut", "empty"):
        bad.write_bytes(good.read_bytes()[: 500 * (damage == "cut")])
    elif damage == "foreign":
        pq.write_table(pa.table({"x": [1]}), bad)
    else:
        table = pq.read_table(good).replace_schema_metadata({"tilebench.format": "99"})
        pq.write_table(table, bad)
    with pytest.warns(DamagedFileWarning, match=r"bad\.parquet"):
        assert len(load_history(tmp_path)) == 1


def test_a_damaged_acceptance_is_named_and_skipped(nights, tmp_path):
    nights.store.accept("run", ["w"], "why")
    (tmp_path / "accepted/bad.json").write_text("[1]")
    with pytest.warns(DamagedFileWarning, match=r"bad\.json"):
        assert nights.store.accepted() == {"w": {"run"}}


def test_a_file_from_before_a_column_existed_still_loads(nights, tmp_path):
    nights.write(nights.kernel())
    (file,) = nights.store.files()
    pq.write_table(pq.read_table(file).drop_columns(["stop", "barriers"]), file)
    row = load_history(tmp_path).iloc[0]
    assert row.stop == "" and row.isna().barriers


def test_a_store_that_cannot_be_written_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(BenchError, match="cannot write in"):
        Store(tmp_path / "file").make_writable()


def test_every_stored_run_loads():
    store = Store(STORED)
    assert store.load().run.nunique() == len(store.files()) and not store.damaged


def test_every_stored_value_is_read_as_it_was_written():
    history = load_history(STORED, list(COLUMNS))
    for file in Store(STORED).files():
        written = pq.read_table(file).to_pandas()
        read = history[history.run == written.run[0]].reset_index(drop=True)
        assert_frame_equal(read[written.columns].astype(written.dtypes), written)


def test_released_runs_keep_their_verdicts():
    """The file has what the first release said of each."""
    with Path(__file__).with_name("released_verdicts.csv").open(newline="") as file:
        _, *released = csv.reader(file)
    history = History(Store(STORED))
    assert released == [
        [
            run,
            v.workload,
            v.verdict,
            v.reason,
            v.baseline,
            f"{v.change.value:.4f}",
            f"{v.threshold:.4f}",
        ]
        if v.change
        else [run, v.workload, v.verdict, v.reason, v.baseline, "", f"{v.threshold:.4f}"]
        for run in dict.fromkeys(row[0] for row in released)
        for v in history.judge(history.details(run))
    ]
