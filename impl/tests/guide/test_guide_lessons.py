"""The lessons' listings are current, their links lead somewhere, and their examples run."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[3] / "docs"
GUIDE = DOCS / "guide"


@pytest.fixture
def python(tmp_path):
    def run(*arguments):
        environment = os.environ | {"TINYTRITON_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, *arguments]
        done = subprocess.run(command, env=environment, capture_output=True, text=True)
        return done.returncode, done.stdout + done.stderr

    return run


def test_the_listings_are_current(python):
    status, output = python(GUIDE / "refresh.py", "--check")
    assert status == 0, output


@pytest.mark.parametrize("shown", ["%0 = mul", "def double", "IN_PYTHON[name](left"])
def test_a_stale_listing_is_found_and_refreshed(python, tmp_path, shown):
    current, page = (GUIDE / "01-instructions.md").read_text("utf-8"), tmp_path / "page.md"
    page.write_text(current.replace(shown, "stale"), "utf-8")
    assert python(GUIDE / "refresh.py", "--check", page)[0] == 1
    python(GUIDE / "refresh.py", page)
    assert page.read_text("utf-8") == current


def test_the_real_compilers_examples_run(python):
    status, output = python(GUIDE / "examples" / "first.py")
    assert status == 0, output
    assert re.search(r"interpreter +[\d.]+ ms", output)
    assert python(GUIDE / "examples" / "attention.py") == (0, "")
    status, output = python("-m", "tilespec", "run", GUIDE / "examples", "--backend=interpreter")
    assert status == 0, output


def test_each_lesson_asks_for_every_blank_and_answers_only_at_its_end():
    pages, modules = sorted(GUIDE.glob("[0-9]*.md")), sorted(GUIDE.glob("mini/step*.py"))
    assert len(pages) == 15
    for step, (page, module) in enumerate(zip(pages, modules, strict=True), 1):
        lesson, answer = page.read_text("utf-8").split("## The reference answer")
        assert f"$ python work/example.py {step}\n" in lesson
        assert f"learn.py check work {step}\n" in lesson
        assert f"<!-- mini/{module.name}: answers -->" in answer
        for function in re.findall(r"^def (\w+)", answer, re.MULTILINE):
            assert f"**`{function}" in lesson, f"{page.name} does not ask for {function}"


def test_links_lead_somewhere():
    for page in [*GUIDE.glob("*.md"), DOCS / "explain.md", DOCS / "contributing.md"]:
        prose = re.sub(r"```.*?```|`.*?`", "", page.read_text("utf-8"), flags=re.DOTALL)
        for target in re.findall(r"\]\(([^)#]+)", prose):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
