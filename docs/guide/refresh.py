"""Rewrites every listing in the lessons from the code and the commands that it shows.

    python docs/guide/refresh.py [--check] [PAGE...]

With --check it changes nothing, prints what is out of date, and fails if anything is.

A `console` block is run in the repository's root, with the reference as the workspace `work/`.
A block after `<!-- FILE: NAME... -->` shows those definitions, and one after
`<!-- FILE: answers -->` shows the functions that the reader writes.
"""

import argparse
import ast
import difflib
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from learn import ANSWER, GUIDE, solved


def run(command: str) -> str:
    python = shlex.quote(sys.executable)
    line = re.sub(r"^python work/", f"{python} docs/guide/", command)
    line = line.replace("tinytriton explain", f"{python} -m tinytriton explain")
    done = subprocess.run(line, shell=True, cwd=GUIDE.parents[1], text=True, capture_output=True)
    if done.returncode or not done.stdout.strip():
        sys.exit(f"this command failed, or no longer prints anything: {command}\n{done.stderr}")
    return "".join(f"{line.rstrip()}\n" for line in done.stdout.splitlines())


def session(block: re.Match[str]) -> str:
    commands = re.findall(r"^\$ (.*)", block[0], re.MULTILINE)
    return "```console\n" + "".join(f"$ {each}\n{run(each)}" for each in commands) + "```"


def definitions(block: re.Match[str]) -> str:
    source = (GUIDE / block[1]).read_text("utf-8")
    lines, texts = [*source.splitlines(True), ""], {}
    for node in ast.parse(source).body:
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            first = min(each.lineno for each in [node, *node.decorator_list])
            last = node.end_lineno or first
            last += "# END ANSWER" in lines[last]
            texts[node.name] = "".join(lines[first - 1 : last])
    answers = [name for name, text in texts.items() if ANSWER.search(text)]
    names = answers if block[2] == "answers" else block[2].split()
    shown = "\n\n".join(solved(texts[name]) for name in names)
    return f"<!-- {block[1]}: {block[2]} -->\n```python\n{shown}```"


def refreshed(page: str) -> str:
    page = re.sub(r"<!-- (\S+): ([\w ]+) -->\n```python\n.*?```", definitions, page, flags=re.S)
    return re.sub(r"```console\n.*?```", session, page, flags=re.S)


def main() -> int:
    parser = argparse.ArgumentParser(description="Refresh the listings that the guide shows.")
    parser.add_argument("--check", action="store_true")
    parser.add_argument("pages", nargs="*", type=Path, default=sorted(GUIDE.glob("*.md")))
    options, stale = parser.parse_args(), False
    for name in [*os.environ]:
        if name.startswith(("TINYTRITON_", "TRITON_")) and name != "TINYTRITON_CACHE_DIR":
            del os.environ[name]
    os.environ.update(LC_ALL="C", CUDA_VISIBLE_DEVICES="")
    for page in options.pages:
        old = page.read_text("utf-8")
        new = refreshed(old)
        if old != new and options.check:
            stale = True
            print(
                *difflib.unified_diff(old.splitlines(True), new.splitlines(True), page.name), sep=""
            )
        elif old != new:
            page.write_text(new, "utf-8")
            print(f"refreshed {page.name}")
    if stale:
        print("The guide is out of date. Run: python docs/guide/refresh.py")
    return int(stale)


if __name__ == "__main__":
    sys.exit(main())
