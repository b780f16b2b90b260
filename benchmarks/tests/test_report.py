"""The rendered report, and the commands that need no measuring."""

import base64
import csv
import errno
import os
import re
import subprocess
import sys
import tempfile
from html.parser import HTMLParser
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt
from ten_years import write_history

from tilebench import cli, revisions, yardstick
from tilebench.judge.history import History
from tilebench.report import console, figures, readme, roofline, trends
from tilebench.workloads import HELD_OUT, SUITES, find_workloads

HOSTILE = "=1+<img src=x onerror=alert(1)>|`a`*b* [c](d) $e$ _f_ \\ &amp; 名"


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.texts, self.addresses = [], []
        self.feed(text)

    def handle_data(self, data):
        self.texts.append(data.strip())

    def handle_starttag(self, tag, attrs):
        self.addresses += [value for name, value in attrs if name in ("src", "href")]


@pytest.fixture
def regression(nights):
    for ratio, code in ((1, "old"), (1, "old"), (1.2, "new")):
        nights.write(
            *nights.twice(HOSTILE, ratio, code, registers=64 * ratio // 1),
            nights.kernel(HOSTILE, contender="triton", code="theirs"),
            nights.kernel("steady"),
        )


def test_a_regression_comes_first_with_its_diff_and_names_stay_text(
    regression, tilebench, tmp_path
):
    assert tilebench("report", "--store", tmp_path)[0] == 1
    page, markdown = ((tmp_path / name).read_text("utf-8") for name in ("index.html", "report.md"))
    for text in (page, MarkdownIt("commonmark").enable("table").render(markdown)):
        parsed = Page(text)
        assert parsed.texts.index("regressed") - parsed.texts.index(HOSTILE) in (1, 2)
        assert parsed.texts.index("regressed") < parsed.texts.index("Speed")
        assert all(address.startswith(("#", "data:")) for address in parsed.addresses)
        for expected in ("since c3", "registers 64 → 76", "-mov old;", "+mov new;"):
            assert expected in " ".join(parsed.texts)
    for plot in re.findall(r"base64,([^\"]+)", page):
        tags = {node.tag for node in ElementTree.fromstring(base64.b64decode(plot)).iter()}
        assert not any(tag.endswith("img") for tag in tags)
    with (tmp_path / "verdicts.csv").open(encoding="utf-8", newline="") as file:
        first = next(csv.DictReader(file))
    assert [*first.values()][:2] == [f"'{HOSTILE}", "regressed"] and first["Baseline"] == "c1"


def both_pages(folder):
    page, markdown = ((folder / name).read_text("utf-8") for name in ("index.html", "report.md"))
    return Page(page), Page(MarkdownIt("commonmark").enable("table").render(markdown))


def test_an_accepted_change_is_shown_with_its_baseline_and_its_reason(
    regression, nights, tilebench, tmp_path
):
    reason = f"because {HOSTILE}"
    assert tilebench("accept", HOSTILE, "--store", tmp_path, "--reason", reason)[0] == 0
    assert tilebench("report", "--store", tmp_path)[0] == 0
    for page in both_pages(tmp_path):
        texts = list(filter(None, page.texts))
        assert "Accepted changes" in texts and texts[texts.index(reason) + 1] == "c1"
    assert reason in (tmp_path / "verdicts.csv").read_text("utf-8")
    nights.write(nights.kernel(HOSTILE, 1.2, "new"), nights.kernel("steady"))
    tilebench("report", "--store", tmp_path)
    for page in both_pages(tmp_path):
        assert {"Accepted earlier (1)", reason} <= set(page.texts)


def test_the_report_links_to_the_conformance_result(nights, tilebench, tmp_path):
    nights.write(nights.kernel())
    for name in ("conformance.html", "conformance.md", "a (b).html"):
        (tmp_path / name).touch()

    def links(*more):
        tilebench("report", "--store", tmp_path, "--out", tmp_path / "site", *more)
        return [a for page in both_pages(tmp_path / "site") for a in page.addresses if "." in a]

    assert links() == ["../conformance.html", "../conformance.md"]
    assert links("--conformance", tmp_path / "a (b).html") == ["../a%20%28b%29.html"] * 2


def test_a_failed_report_leaves_the_earlier_one_whole(nights, tilebench, tmp_path, monkeypatch):
    nights.write(nights.kernel())
    tilebench("report", "--store", tmp_path, "--out", site := tmp_path / "site")
    earlier, write = {file: file.read_bytes() for file in site.iterdir()}, Path.write_bytes

    def fill_the_disk(file, data):
        write(file, data[:100])
        if "index.html" in file.name:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    nights.write(*nights.twice(ratio=2))
    monkeypatch.setattr(Path, "write_bytes", fill_the_disk)
    status, output = tilebench("report", "--store", tmp_path, "--out", site)
    assert status == 2 and "No space left" in output
    assert {file: file.read_bytes() for file in site.iterdir()} == earlier


@pytest.mark.parametrize("command", ["nightly --out file/site", "run --store file"])
def test_a_folder_that_cannot_be_written_is_found_before_the_run(
    tilebench, tmp_path, monkeypatch, command
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cli.runs, "execute", lambda *_: pytest.fail("it ran"))
    (tmp_path / "file").touch()
    status, output = tilebench(*command.split(), "-w", "add-f32")
    assert status == 2 and "cannot write in file" in output


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("command", ["run -w add-f32", "compare . ."])
def test_a_full_temporary_folder_is_reported_as_that(tilebench, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: open("/dev/full", "wb"))  # noqa: SIM115
    status, output = tilebench(*command.split())
    assert status == 2 and "temporary folder" in output and "No space left" in output


def test_a_full_nightly_history_fills_every_section(tilebench, tmp_path):
    write_history(tmp_path, 14, ["add-f32", "matmul-f16-4096"])
    status, output = tilebench("report", "--store", tmp_path)
    assert status == 1 and "1 regressed, 0 unclear" in output
    page = Page((tmp_path / "index.html").read_text("utf-8"))
    assert sum(address.startswith("#") for address in page.addresses) == 7
    assert sum(address.startswith("data:") for address in page.addresses) == 6
    assert "Steps" in page.texts


@pytest.mark.parametrize(("code", "status"), [("", 0), ("compiled", 1)])
def test_with_an_optimisation_off_a_hang_fails_but_a_slow_compile_does_not(nights, code, status):
    late = nights.ablation("fold", None, code) | {"status": "timed out"}
    rows = nights.store.details([nights.write(nights.kernel(), late)])
    assert console.exit_status(rows, []) == status


def test_a_figure_that_lacks_a_workload_meets_no_target(nights):
    def headline(names):
        rows = [nights.kernel(name, rounds=[1.0]) for name in names]
        rows += [nights.kernel(n, contender="triton", rounds=[1.25]) for n in yardstick.YARDSTICK]
        run = nights.write(*rows)
        return list(map(str, figures.headline_table(nights.store.details([run])).rows[0]))

    assert headline(yardstick.YARDSTICK)[1:4] == ["1.250x", "≥ 1.10x", "yes"]
    assert headline(yardstick.YARDSTICK[1:])[3:] == ["no", "geometric mean of only 21 of 22"]


def test_the_readme_has_the_figures_of_the_store(tilebench):
    root = Path(__file__).parents[2]
    status, said = tilebench("readme", root / "README.md", "--store", root / "reports", "--check")
    assert status == 0, said


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_readme_follows_the_last_whole_run_on_a_gpu(nights, tilebench, tmp_path, newline):
    def store(triton_seconds, **labels):
        rows = [nights.kernel(name, rounds=[1.0]) for name in yardstick.YARDSTICK]
        for name, seconds in zip(yardstick.YARDSTICK, triton_seconds, strict=True):
            rows.append(nights.kernel(name, contender="triton", rounds=[seconds]))
        for name, seconds in zip(yardstick.LAUNCHES, [4.0, 1.25], strict=True):
            rows.append(nights.kernel(name, kind="launch", rounds=[1.0]))
            rows.append(nights.kernel(name, kind="launch", contender="triton", rounds=[seconds]))
        nights.write(*rows, **labels)

    page = tmp_path / "README.md"
    command = ("readme", page, "--store", tmp_path)
    assert tilebench(*command)[0] == 2
    page.write_text("no markers")
    store([3.0] * 22)
    assert "needs a line" in tilebench(*command)[1]

    page.write_text(f"名\n{readme.START}\n{readme.END}\nafter\n", "utf-8", newline=newline)
    assert tilebench(*command)[0] == tilebench(*command, "--check")[0] == 0
    first = page.read_bytes()
    for labels in ({"scope": "part"}, {"machine": "no GPU"}, {"finished": False}):
        store([5.0] * 22, **labels)
    assert tilebench(*command, "--check")[0] == 0

    store([2.0**22] + [1.0] * 21)
    assert tilebench(*command, "--check")[0] == 1 and page.read_bytes() == first
    assert tilebench(*command)[0] == 0
    lines = re.sub(" +", " ", page.read_bytes().decode()).split(newline)
    assert lines[0] == "名" and lines[-2:] == ["after", ""]
    assert {
        "| Speed against Triton | 2.000x | geometric mean of 22 |",
        "| — without the best | 1.000x | geometric mean of 21 |",
        "| Warm launch time over Triton's | 0.250x | add-f32 |",
        "| Warm launch time over Triton's | 0.800x | matmul-f16-2048 |",
    } < set(lines)


def test_the_yardstick_names_the_shipped_workloads():
    shipped = {workload.name for workload in find_workloads()}
    assert shipped == {*yardstick.YARDSTICK, *yardstick.OTHER_STYLES}
    assert len(yardstick.YARDSTICK) == 22
    for folders, names in (
        ([HELD_OUT], yardstick.HELD_OUT),
        (SUITES["cpu"], yardstick.CPU_YARDSTICK),
    ):
        assert {workload.name for workload in find_workloads(folders)} == {*names}


def test_the_roofline_names_each_bound(nights):
    ceiling = {"kind": "ceiling", "contender": "library", "status": "ok", "rounds": [1.0]}
    run = nights.write(
        ceiling | {"workload": "copy", "bytes": 1e12, "flops": 0},
        ceiling | {"workload": "16-bit", "bytes": 0, "flops": 1e14},
        nights.kernel("copies", bytes=1e8, rounds=[2e-4]),
        nights.kernel("multiplies", bytes=1e8, flops=1e11, rounds=[1e-3], shared_bytes=100_000),
        nights.kernel("tiny", bytes=1e3),
    )
    table = roofline.roofline_table(nights.store.details([run]))
    assert [(row[1], *row[4:]) for row in table.rows] == [
        ("memory", "50%", "50%"), ("arithmetic", "100%", "12%"), ("launch", "", "50%"),
    ]  # fmt: skip


def test_the_history_shows_when_an_optimisation_faded(nights):
    for worths in ([1.3, 1.2, 1.5], [1.3, 1.0, 1.5], [None, 1.0, 1.5]):
        names = ("gone", "idle", "fine")
        run = nights.write(*(nights.ablation(n, w, n) for n, w in zip(names, worths, strict=True)))
    history = History(nights.store)
    table = trends.fading_table(trends.ablation_history(history, history.details(run)))
    assert [list(map(str, row[:4])) for row in table.rows] == [
        ["gone", "w", "stopped applying", "c3"], ["idle", "w", "stopped paying", "c2"],
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run -w add-f23", "did you mean `add-f32`"),
        ("run --ablate vectorise", "did you mean `vectorize`"),
        ("run --measure compil", "did you mean `compile`"),
        ("run --sweep add-f32", "write it like"),
        ("run --sweep add-f32:m=1", "no parameter of add-f32 is named `m`"),
        ("run absent.yaml", "absent.yaml does not exist"),
        ("run .", "has a `benchmark` key"),
        ("run --compiler tritn", "did you mean `triton`"),
        ("compare . . /", "is outside"),
        ("report", "holds no run"),
        ("compare nowhere HEAD", "neither a git revision nor a folder"),
    ],
)
def test_bad_input_is_refused_with_its_cause(tilebench, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    status, output = tilebench(*arguments.split())
    assert status == 2 and message in output and "Traceback" not in output
    assert not os.listdir(tmp_path)


def test_names_with_accents_survive_an_ascii_locale(nights, tmp_path):
    for ratio in (1, 2):
        nights.write(*nights.twice("échelle", ratio, f"code{ratio}"))
    ascii_only = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    command = [sys.executable, "-m", "tilebench", "report", "--store", tmp_path]
    assert subprocess.run(command, env=os.environ | ascii_only).returncode == 1
    assert "échelle" in (tmp_path / "report.md").read_text("utf-8")


def test_a_git_revision_is_installed_under_another_name(tmp_path, monkeypatch):
    source = tmp_path / "impl/tinytriton/__init__.py"
    source.parent.mkdir(parents=True)
    source.write_text("import tinytriton.old  # TINYTRITON_ARCH")
    monkeypatch.chdir(tmp_path)
    for command in ("init", "add .", "-c user.name=a -c user.email=a@example.com commit -m a"):
        subprocess.run(["git", *command.split()], check=True, capture_output=True)
    source.write_text("edited")
    tree = revisions.find_tree("HEAD", tmp_path / "exported")
    revisions.install(tree, "other", tmp_path)
    assert (tmp_path / "other/__init__.py").read_text() == "import other.old  # TINYTRITON_ARCH"
    assert revisions.current_commit() == f"{tree.label}+"
