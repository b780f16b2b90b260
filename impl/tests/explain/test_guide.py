"""The guide's listings are current, its examples run, and its exercises pass."""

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


def test_a_stale_listing_is_found_and_refreshed(python, tmp_path):
    current, page = (GUIDE / "01-instructions.md").read_text(), tmp_path / "page.md"
    page.write_text(current.replace("= mul", "= add"))
    assert python(GUIDE / "refresh.py", "--check", page)[0] == 1
    python(GUIDE / "refresh.py", page)
    assert "= mul" in page.read_text()


def test_the_first_kernel_is_checked_and_timed(python):
    status, output = python(GUIDE / "examples" / "first.py")
    assert status == 0, output
    assert re.search(r"interpreter +[\d.]+ ms", output)
    wrapper = re.search(r"```python\n(def add.*?)```", (GUIDE / "README.md").read_text(), re.DOTALL)
    assert wrapper[1] in (GUIDE / "examples" / "first.py").read_text()


def test_the_exercises_pass(python):
    status, output = python("-m", "tilespec", "run", GUIDE / "examples")
    assert status == 0, output


def test_each_step_runs_its_example_and_has_an_exercise():
    pages = sorted(GUIDE.glob("[0-9]*.md"))
    assert len(pages) == 15
    for text in map(Path.read_text, pages):
        example = re.search(r"<!-- (\w+)\.py -->", text)[1]
        assert re.search(rf"^\$ .* {example}\.py", text, re.MULTILINE)
        assert f"(examples/{example}.yaml)" in text


def test_links_lead_somewhere():
    for page in [*GUIDE.glob("*.md"), DOCS / "explain.md", DOCS / "contributing.md"]:
        prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
        for target in re.findall(r"\]\(([^)#]+)", prose):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
