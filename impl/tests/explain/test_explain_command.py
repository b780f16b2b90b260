"""The command, and its page in a real browser."""

import errno
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from typer.testing import CliRunner

import tinytriton
from tinytriton.cli import app
from tinytriton.codegen.toolchain import find_ptxas

MARKUP = "</script><img src=x onerror='document.title=1'><!-- {{ 7 * 7 }} [bold]"
SCRIPT = f"""\
import os, sys
import numpy as np
import triton
import triton.language as tl

@triton.jit
def rows(x, out, stride, LABEL: tl.constexpr):
    row, i = tl.program_id(0), tl.arange(0, 1024)  # {MARKUP}
    values = tl.load(x + row * stride + i)  # \x1b[2J caf\u00e9
    tl.store(out + row * 1024 + i, values)

x, out = np.ones(8192, np.float16), np.zeros(4096, np.float16)
for stride in (1001, 1008):
    rows[(4,)](x, out, stride, "<img src=x>")
print("arguments", sys.argv[1:], out.sum(dtype=int))
os.chdir("..")
if "--fail" in sys.argv:
    rows[(9,)](x, out, 1008, "<img src=x>")
"""


def explain(folder, *arguments):
    (folder / "my <img src=x>.py").write_bytes(
        b"\xef\xbb\xbf" + SCRIPT.replace("\n", "\r\n").encode()
    )
    (folder / "as_module.py").write_text(SCRIPT, "utf-8")
    command = [sys.executable, "-m", "tinytriton", "explain", *arguments]
    environment = os.environ | {"TINYTRITON_CACHE_DIR": str(folder / "cache")}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)


@pytest.fixture(scope="module")
def explored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("explain")
    done = explain(
        folder, "my <img src=x>.py", "-x", "3", "--html", "page.html", "--", "--line", MARKUP
    )
    assert done.returncode == 0, done.stderr
    return done.stdout, folder / "page.html"


def test_the_script_runs_with_its_arguments_and_is_explained(explored):
    text = " ".join(explored[0].split())
    assert f"arguments {['-x', '3', '--line', MARKUP]} 4096" in text
    assert "line 9 loads 2 bytes at a time" in text
    assert "`stride` is a multiple of 16, was of no known divisor" in text
    assert "128 per block" in text


def test_a_failing_module_is_still_explained(tmp_path):
    done = explain(tmp_path, "--show", "ptx", "--line", "10", "-m", "as_module", "--fail")
    assert done.returncode == 1
    assert "out of bounds" in done.stderr
    assert "runpy" not in done.stderr
    assert "st.global" in done.stdout
    assert "ld.global" not in done.stdout


def test_a_script_that_launches_nothing_is_refused(tmp_path):
    (tmp_path / "empty.py").touch()
    done = explain(tmp_path, "empty.py")
    assert (done.returncode, "launched no kernel" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing.py"], "there is no script missing.py"),
        (["-m"], "needs the name of a module"),
        (["a.py", "--show", "ptz"], "did you mean 'ptx'?"),
        (["a.py", "--html", "a.py"], "a.py is Python code"),
        (["a.py", "--html", "."], "it is a folder"),
        (["a.py", "--html", "no/page.html"], "there is no folder no"),
    ],
)
def test_bad_input_is_refused_before_the_script_runs(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.py").write_text("print('ran')")
    result = CliRunner().invoke(app, ["explain", *arguments])
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in result.stderr


@pytest.fixture
def here(tmp_path, monkeypatch):
    """For a command that runs in this process, and must leave it as it was."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("tinytriton.cli.explain.redirect_imports", lambda: None)
    monkeypatch.setattr(sys, "argv", [])
    monkeypatch.setattr(sys, "path", [*sys.path])
    script = SCRIPT.replace("import triton\n", "import tinytriton as triton\n")
    (tmp_path / "a.py").write_text(script.replace("import triton.", "import tinytriton."), "utf-8")
    with tinytriton.configure(cache_dir=tmp_path / "cache"):
        yield tmp_path


def failing(number):
    def fail(*arguments, **options):
        raise OSError(number, os.strerror(number))

    return fail


def test_a_folder_that_takes_no_file_is_found_before_the_script_runs(here, monkeypatch):
    monkeypatch.setattr(tempfile, "TemporaryFile", failing(errno.EROFS))
    result = CliRunner().invoke(app, ["explain", "a.py", "--html", "page.html"])
    assert (result.exit_code, result.stdout) == (2, "")
    assert "cannot write page.html: Read-only file system" in result.stderr


def test_a_full_temporary_folder_is_named(here, monkeypatch):
    if not find_ptxas():
        pytest.skip("needs ptxas")
    monkeypatch.setattr(tempfile, "TemporaryDirectory", failing(errno.ENOSPC))
    result = CliRunner().invoke(app, ["explain", "a.py"])
    assert result.exit_code == 2
    assert f"the temporary folder {tempfile.gettempdir()} is full" in result.stderr


def test_a_failed_write_keeps_the_earlier_page_and_prints_the_report(here, monkeypatch):
    (here / "page.html").write_text("earlier")
    write = Path.write_bytes

    def half(path, data):
        if path.suffix != ".html":
            return write(path, data)
        write(path, data[:100])
        failing(errno.ENOSPC)()

    monkeypatch.setattr(Path, "write_bytes", half)
    result = CliRunner().invoke(app, ["explain", "a.py", "--html", "page.html"])
    assert (result.exit_code, "Resources" in result.stdout) == (2, True)
    assert "No space left" in result.stderr
    assert [path.read_text() for path in here.glob("*.html")] == ["earlier"]


def test_accents_in_an_ascii_locale(tmp_path, monkeypatch):
    script = SCRIPT.replace("stride", "\u00e9cart")
    (tmp_path / "caf\u00e9.py").write_text(script, "utf-8")
    monkeypatch.setenv("LC_ALL", "C")
    done = explain(tmp_path, "caf\u00e9.py", "--html", "page.html")
    assert done.returncode == 0, done.stderr
    assert "`\u00e9cart` = 1001" in " ".join(done.stdout.split())
    assert "explains caf\u00e9.py" in (tmp_path / "page.html").read_text("utf-8")


def test_the_page_in_a_browser(explored, browser):
    page, errors, requests = browser.new_page(), [], []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("request", lambda request: requests.append(request.url))
    page.goto(explored[1].as_uri())

    def open_tab(name):
        page.get_by_role("tab", name=name, exact=True).click()

    assert MARKUP in page.text_content("#source")
    assert page.inner_text("header code") == "my <img src=x>.py"
    assert "LABEL='<img src=x>'" in page.inner_text("#summary")

    page.click("button.advice")
    assert "tl.load" in page.inner_text("#source .chosen")
    for tab, load in {"Tile IR": "load", "Thread IR": "load", "PTX": "ld.global"}.items():
        open_tab(tab)
        marked = " ".join(page.locator("#view .chosen").all_inner_texts())
        assert load in marked
        assert "store" not in marked
    page.locator("#view .row", has_text="st.global").click()
    assert "tl.store" in page.inner_text("#source .chosen")

    open_tab("Tiles")
    page.locator(".picture td").nth(9).hover()
    assert page.inner_text("#readout") == "Element 9: thread 1 (warp 0, lane 1), register 1."
    assert page.locator(".picture .same").count() == 8
    open_tab("Passes")
    assert page.locator("#view .removed").count()
    page.select_option("#kernels", index=1)
    assert "No advice" in page.inner_text("#summary")
    open_tab("Compiles")
    assert "was of no known divisor" in page.inner_text("#view")

    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 400
    assert (errors, requests, page.locator("img").count()) == ([], [explored[1].as_uri()], 0)
