"""Runs the commands that the guide shows, and writes what they print into its pages.

    python docs/guide/refresh.py [--check] [PAGE...]

With --check it changes nothing, prints what is out of date, and fails if anything is. A `console`
block is run in examples/. A block after `<!-- FILE.py -->` shows that example's kernel.
"""

import argparse
import contextlib
import difflib
import io
import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path
from unittest import mock

from tinytriton.cli import app

GUIDE = Path(__file__).resolve().parent
EXAMPLES = GUIDE / "examples"


def run(command: str) -> str:
    """The first program of a pipeline runs in this process, which saves starting a Python."""
    first, _, filters = command.partition(" | ")
    words, variables = shlex.split(first), {}
    while "=" in words[0]:
        variables.update([words.pop(0).split("=", 1)])
    printed = io.StringIO()
    with mock.patch.dict(os.environ, variables), contextlib.redirect_stdout(printed):
        if words[0] == "python":
            runpy.run_path(words[1], run_name="__main__")
        elif words[0] != "tinytriton" or app(words[1:], standalone_mode=False):
            sys.exit(f"this command failed: {command}")
    text = printed.getvalue().replace(f"{EXAMPLES}{os.sep}", "")
    if filters:
        text = subprocess.run(
            filters, shell=True, input=text, text=True, capture_output=True
        ).stdout
    if not text.strip():
        sys.exit(f"this command no longer prints anything: {command}")
    return "".join(f"{line.rstrip()}\n" for line in text.splitlines())


def session(block: re.Match[str]) -> str:
    commands = re.findall(r"^\$ (.*)", block[0], re.MULTILINE)
    return "```console\n" + "".join(f"$ {each}\n{run(each)}" for each in commands) + "```"


def kernel(block: re.Match[str]) -> str:
    """With the file's line numbers, to which the listings refer."""
    lines = (EXAMPLES / block[1]).read_text().splitlines()
    start = lines.index("@triton.jit")
    shown = enumerate(lines[start : lines.index("", start)], start + 1)
    text = "".join(f"{number:2}  {line}\n" for number, line in shown)
    return f"<!-- {block[1]} -->\n```python\n{text}```"


def refreshed(page: str) -> str:
    page = re.sub(r"<!-- (\w+\.py) -->\n```python\n.*?```", kernel, page, flags=re.DOTALL)
    return re.sub(r"```console\n.*?```", session, page, flags=re.DOTALL)


def comparable(page: str) -> list[str]:
    """Each release of LLVM numbers the registers of PTX in its own way."""
    return re.sub(r"%(r|rd|f|p)\d+\b", r"%\1", page).splitlines(True)


def main() -> int:
    parser = argparse.ArgumentParser(description="Refresh the output that the guide shows.")
    parser.add_argument("--check", action="store_true")
    parser.add_argument("pages", nargs="*", type=Path, default=sorted(GUIDE.glob("*.md")))
    options = parser.parse_args()
    pages, stale = [page.resolve() for page in options.pages], 0
    for name in [*os.environ]:
        if name.startswith(("TINYTRITON_", "TRITON_")) and name != "TINYTRITON_CACHE_DIR":
            del os.environ[name]
    os.environ["LC_ALL"] = "C"
    os.chdir(EXAMPLES)
    for page in pages:
        old = page.read_text("utf-8")
        new = refreshed(old)
        if comparable(old) == comparable(new):
            continue
        stale += 1
        if options.check:
            diff = difflib.unified_diff(comparable(old), comparable(new), page.name, "now")
            print("".join(diff))
        else:
            page.write_text(new, "utf-8")
            print(f"refreshed {page.name}")
    if stale and options.check:
        print("The guide is out of date. Run: python docs/guide/refresh.py")
    return int(options.check and stale > 0)


if __name__ == "__main__":
    sys.exit(main())
