"""The page of a stored H100 run, in a browser, on a laptop's screen and on a phone's."""

import base64
import itertools
import shutil
from pathlib import Path

import pytest

from tilebench.judge.history import History
from tilebench.report import plots
from tilebench.report.document import write_report
from tilebench.store import Store

STORED, RUN = Path(__file__).parents[2] / "reports", "20261225-153938-c13ee6"
BOXES = "all => all.map(node => node.getBoundingClientRect().toJSON())"


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    program = next(filter(None, map(shutil.which, ("google-chrome", "chromium"))), None)
    if program is None:
        pytest.skip("needs Chromium or Chrome")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture(scope="module")
def site(browser, tmp_path_factory):
    history, out = History(Store(STORED)), tmp_path_factory.mktemp("site")
    rows = history.details(RUN)
    write_report(history, rows, history.judge(rows), out)
    return (out / "index.html").as_uri()


@pytest.mark.parametrize("width", [1366, 390])
def test_the_page_fits_and_the_optimisation_table_keeps_its_headers(browser, site, width):
    page = browser.new_page(viewport={"width": width, "height": 768})
    page.goto(site)
    page.eval_on_selector_all("details", "all => all.forEach(each => each.open = true)")
    assert page.evaluate("document.documentElement.scrollWidth") == width
    assert page.eval_on_selector_all("img", "all => all.every(image => image.naturalWidth)")
    assert page.get_by_text("three more registers but 22 fewer instructions").is_visible()

    box = page.locator(".legend + .scroll")
    box.evaluate("box => { box.scrollIntoView(); box.scrollTo(1e4, 1e4) }")
    for cell in (box.locator("th").last, box.locator("tbody tr").last.locator("td").first):
        assert cell.evaluate("""cell => {
            const {x, y, width, height} = cell.getBoundingClientRect()
            return cell.contains(document.elementFromPoint(x + width / 2, y + height / 2)) }""")

    def opacity(worth):
        cell = box.locator("td", has_text=worth).first
        return float(cell.evaluate("c => getComputedStyle(c).backgroundColor")[:-1].split()[-1])

    assert opacity("14.0") - opacity("2.07") > 0.4

    page.get_by_role("link", name="Conformance result").click()
    assert page.url == (STORED / "conformance.html").as_uri()


@pytest.mark.parametrize("long_names", [False, True])
def test_no_label_of_the_block_size_plots_is_cut_off_or_overlaps(browser, long_names):
    rows = Store(STORED).details([RUN])
    if long_names:
        rows["config"] = rows["config"].str.replace("BM=", "SPLIT=True,GROUP=8,BLOCK_SIZE_M=")
        rows["workload"] += "-with-a-name-that-goes-on-and-on"
    page, svg = browser.new_page(), plots.block_sweeps(rows)
    page.goto("data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode())
    (frame,), labels = (page.eval_on_selector_all(tag, BOXES) for tag in ("svg", "text"))
    assert len(labels) > 200
    for label in labels:
        assert frame["left"] <= label["left"] and label["right"] <= frame["right"]
        assert frame["top"] <= label["top"] and label["bottom"] <= frame["bottom"]
    for a, b in itertools.combinations(labels, 2):
        across = min(a["right"], b["right"]) - max(a["left"], b["left"])
        down = min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])
        assert min(across, down) < 1
