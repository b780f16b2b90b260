"""The conformance matrix, and the other files that a run leaves."""

import errno
import json
import shutil
from collections import namedtuple
from pathlib import Path

import pytest

from tilespec.errors import SetupError
from tilespec.results.files import write_results
from tilespec.results.records import Result, Run, read_stored

BACKENDS = ("interpreter", "simulator", "cuda", "triton")
WRONG = "unexpected run error:\nkernel.py:3:5: bounds error: <b>x[64]</b> " + "is far out " * 30
RESULTS = [
    *(
        Result("memory/a.yaml", clause, "", backend, "passed", covers=[clause])
        for clause in ("pointer.arithmetic", "pointer.offset-width", "load.values", "int.wrap")
        for backend in BACKENDS
    ),
    Result("memory/a.yaml", "Masked", "n=1", "cuda", "failed", covers=["load.mask"], message=WRONG),
    Result("memory/a.yaml", "Masked", "n=2", "cuda", "failed", covers=["load.mask"], message=WRONG),
    Result("a/b.yaml", "Wraps", "", "triton", "expected-failure", "", ["int.wrap"], 0, "It traps."),
    Result("mine.yaml", "Déjà <vu>", "", "cuda", "passed"),
]
RUN = Run("2030-01-02 03:04 UTC", {"cuda": "TinyTriton 9 on an X1"}, "tilespec run", "abc123def")


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    program = next(filter(None, map(shutil.which, ("google-chrome", "chromium"))), None)
    if program is None:
        pytest.skip("needs Chromium")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.mark.parametrize("width", [1366, 390])
def test_the_page_in_a_browser(browser, tmp_path, width):
    path, errors = tmp_path / "matrix.html", []
    write_results(path, RESULTS, [RUN])
    page = browser.new_page(viewport={"width": width, "height": 500})
    page.on("pageerror", errors.append)
    page.goto(f"{path.as_uri()}#pointer.offset-width")

    def row(anchor):
        return page.locator(f'[id="{anchor}"]')

    def shown():
        return page.locator(".row:visible").evaluate_all("rows => rows.map(row => row.id)")

    text, bar = row("pointer.offset-width").locator(".text"), page.locator("form").bounding_box()
    assert (
        "2**31" in text.inner_text() and text.locator("code").first.inner_text() == "row * stride"
    )
    assert bar["y"] + bar["height"] <= row("pointer.offset-width").bounding_box()["y"] < 400
    assert not row("load.values").locator(".text").is_visible()
    for fact in (RUN.started, RUN.commit, RUN.backends["cuda"], "Déjà <vu>"):
        assert fact in page.inner_text("body")
    assert "2 FAILED on cuda" in row("load.mask").inner_text()
    assert "<b>x[64]</b>" in row("load.mask").inner_text()
    assert "It traps." in row("int.wrap").inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") <= width

    page.get_by_label("Show", exact=True).select_option(label="Failures")
    assert shown() == ["load.mask"]
    page.get_by_label("Show", exact=True).select_option(label="All")
    page.get_by_label("Filter").fill("TRAPS wrap")
    assert shown() == ["int.wrap"]
    page.evaluate("location.hash = 'load.values'")
    row("load.values").locator(".text").wait_for(state="visible")
    assert errors == []


def test_markdown_and_json_keep_the_reasons_and_the_run(tmp_path):
    for name in ("r.md", "r.json"):
        write_results(tmp_path / name, RESULTS, [RUN])
    text = (tmp_path / "r.md").read_text(encoding="utf-8")
    assert "2030-01-02 03:04 UTC, at commit abc123def" in text
    assert "**load.mask**, 2 FAILED on cuda" in text and "bounds error" in text
    assert read_stored(tmp_path / "r.json") == (RESULTS, [RUN])


def test_results_that_name_no_run_still_open(write, command, tmp_path):
    row = {"file": "f.yaml", "title": "T", "values": "", "backend": "cuda", "status": "passed"}
    write(json.dumps({"format": "tilespec-results-1", "results": [row]}), "old.json")
    command("report", "old.json", "--output", "old.html", status=0)
    assert "do not record when" in (tmp_path / "old.html").read_text(encoding="utf-8")


def test_a_failed_write_leaves_the_earlier_page(tmp_path, monkeypatch):
    def run_out_of_room(path, text, **options):
        path.write_bytes(text[:10].encode())
        raise OSError(errno.ENOSPC, "No space left on device")

    page = tmp_path / "matrix.html"
    page.write_text("earlier")
    monkeypatch.setattr(Path, "write_text", run_out_of_room)
    with pytest.raises(SetupError, match="No space left"):
        write_results(page, RESULTS)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


def test_a_full_temporary_folder_is_no_failure_of_the_compiler(write, monkeypatch):
    from tilespec import load_cases
    from tilespec.isolation import Job, Runner

    case = """
        title: T
        kernel: |
          raise RuntimeError("ptxas could not write its output")
          @triton.jit
          def kernel(): pass
        prints: ""
        """
    runner, job = Runner([], 60, isolated=False), Job(load_cases(write(case))[0], 0, "interpreter")
    assert runner.run(job).status == "failed"
    monkeypatch.setattr(shutil, "disk_usage", lambda _: namedtuple("Usage", "free")(0))
    verdict = runner.run(job)
    runner.close()
    assert verdict.status == "invalid" and "is full; free some space" in verdict.message
    with pytest.raises(SetupError, match="is full"):
        Runner([], 60)
