"""Finding one's way in the explorer, on a laptop's screen and on a phone's."""

import re

import numpy as np
import pytest
from explain_support import halves, rows

import tinytriton as triton
import tinytriton.language as tl
from tinytriton.explain import as_html, record


@triton.jit
def two_products(a, b, out, K):
    i, acc = tl.arange(0, 64), tl.zeros((64, 64), tl.float32)
    left = tl.load(a + i[:, None] * 64 + i)
    for start in range(0, K, 64):
        right = tl.load(b + (start + i[:, None]) * 64 + i)
        scores = tl.dot(left, right)
        acc += tl.dot(tl.exp(scores - tl.max(scores, 1)[:, None]).to(tl.float16), right)
    tl.store(out + i[:, None] * 64 + i, acc)


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with record() as recording:
        two_products[(1,)](halves(), halves(), np.zeros(4096, np.float32), 256)
        triton.jit(rows.fn)[(4,)](halves(), halves(), 1001, 1)
    path = tmp_path_factory.mktemp("page") / "page.html"
    path.write_text(as_html(recording, "script.py"), "utf-8")
    return path.as_uri()


@pytest.fixture(params=[(1366, 768), (390, 844)], ids=["laptop", "phone"])
def page(request, browser, address):
    width, height = request.param
    page, errors = browser.new_page(viewport={"width": width, "height": height}), []
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(address)
    yield page
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert not errors
    page.close()


def open_tab(page, name):
    page.get_by_role("tab", name=name, exact=True).click()


def is_within(inner, outer):
    inner, outer = inner.bounding_box(), outer.bounding_box()
    return outer["y"] <= inner["y"] <= outer["y"] + outer["height"] - 18  # one line of it


def test_a_line_opens_at_its_work_and_its_matches_are_stepped_through(page):
    current = page.locator("#view .current")
    page.locator("#source .row", has_text="acc += tl.dot").click()
    stages = {
        "Tile IR": "= dot",
        "Thread IR": "= wgmma ",
        "LLVM IR": "wgmma.mma",
        "PTX": "wgmma.mma",
    }
    for tab, work in stages.items():
        open_tab(page, tab)
        assert work in current.inner_text()
        assert is_within(current, page.locator("#view"))

    assert "wgmma.mma" not in page.locator("#view .chosen").first.inner_text()

    page.locator("#source .row", has_text="right = tl.load").click()
    assert "cp.async" in current.inner_text()
    first, count = map(int, re.search(r"match (\d+) of (\d+)", page.inner_text("#count")).groups())
    assert count > 1
    assert f"{page.locator('#view .chosen').count():,} rows" in page.inner_text("#count")
    page.click("#previous")
    assert f"match {first - 1 or count} of" in page.inner_text("#count")
    page.keyboard.press("n")
    page.click("#next")
    assert f"match {first % count + 1} of" in page.inner_text("#count")
    assert is_within(current, page.locator("#view"))

    page.locator("#source .row", has_text="def two_products").click()
    assert "no match" in page.inner_text("#count")


def test_the_picker_and_the_page_agree_after_back(page):
    def shown():
        return page.input_value("#kernels"), page.inner_text("h1")

    page.select_option("#kernels", index=1)
    page.goto("about:blank")
    page.go_back()
    assert shown() == ("rows", "rows")
    assert re.match(r"\d+%", page.inner_text("button.advice"))
    page.go_back()
    page.get_by_role("heading", name="two_products").wait_for()
    assert shown() == ("two_products", "two_products")


def test_every_pass_is_described_and_its_button_stays_in_view(page):
    open_tab(page, "Passes")
    buttons = page.locator(".choices button")
    assert all(len(button.get_attribute("title")) > 20 for button in buttons.all())
    buttons.last.click()
    assert buttons.last.get_attribute("title") in page.inner_text(".note")
    page.locator("#view .row").last.scroll_into_view_if_needed()
    assert page.evaluate("document.getElementById('view').scrollTop") > 300
    assert is_within(buttons.last, page.locator(".pane").last)
    assert is_within(buttons.last, page.locator(".choices"))
