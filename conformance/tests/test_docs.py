"""The pages link only to what exists, and show only commands and options that exist."""

import functools
import importlib
import re
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
import typer
from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
MANUAL = sorted(ROOT.glob("docs/*.md"))
PAGES = [
    ROOT / "README.md",
    *sorted(page for top in ("docs", "spec", "reports") for page in (ROOT / top).rglob("*.md")),
]
COMMAND = re.compile(
    r"(?<![\w/.-])(?<!import )(tinytriton|tilespec|tilebench) ([a-z][a-z-]*)(?![\w:])([^|\n]*)"
)
FORWARDED = {"-k", "-m", "-n", "--tx", "--epochs"}  # to pytest, or to the script


@functools.cache
def tokens(page):
    blocks = MarkdownIt().enable("table").parse(page.read_text("utf-8"))
    return [token for block in blocks for token in (block, *(block.children or ()))]


def anchors(page):
    """As GitHub makes them from the headings."""
    found = tokens(page)
    titles = [found[i + 1].content for i, token in enumerate(found) if token.type == "heading_open"]
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    for token in tokens(page):
        address = urlsplit(token.attrs.get("href") or token.attrs.get("src") or "//none")
        if not address.netloc:
            path = (page.parent / unquote(address.path)).resolve() if address.path else page
            yield path, address.fragment


def shown(page):
    for token in tokens(page):
        if token.type == "code_inline" or token.info in ("sh", "console"):
            yield re.sub(" # .*", "", token.content)


@functools.cache
def commands(program):
    return typer.main.get_command(importlib.import_module(f"{program}.cli").app).commands


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_a_page_names_only_what_exists(page):
    for path, anchor in links(page):
        assert path.exists(), path
        if anchor and path.suffix == ".md":
            assert anchor in anchors(path), f"{path}#{anchor}"
    for text in shown(page):
        for script in re.findall(
            r"(?:python|pytest) ((?:docs|impl|conformance|benchmarks)/\S+)", text
        ):
            assert (ROOT / script).exists(), script
        for program, name, rest in COMMAND.findall(text):
            assert name in commands(program), f"{program} {name}"
            known = {o for p in commands(program)[name].params for o in p.opts + p.secondary_opts}
            used = re.findall(r"(?<= )--?[a-z][a-z-]*", rest.partition(" -- ")[0])
            assert set(used) <= known | FORWARDED, f"{program} {name}{rest}"


def test_the_readme_lists_every_page():
    assert set(MANUAL) <= {path for path, _ in links(ROOT / "README.md")}
