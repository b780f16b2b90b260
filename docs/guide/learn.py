"""The course's two commands.

    python docs/guide/learn.py start DIR [--solved]    write a workspace
    python docs/guide/learn.py check DIR STEP          check one step of it

Exit status: 0 passed, 1 a check failed, 2 could not run.
"""

from __future__ import annotations

import argparse
import importlib
import importlib.util
import os
import re
import shutil
import subprocess
import sys
import traceback
from pathlib import Path
from typing import NoReturn

GUIDE = Path(__file__).resolve().parent
ANSWER = re.compile(r"^( *)# BEGIN ANSWER\n(.*?)^ *# END ANSWER\n", re.MULTILINE | re.DOTALL)
# What `pip install` would write. With it, tilespec finds the backends when run in the workspace.
_PACKAGE = {
    "METADATA": "Metadata-Version: 2.1\nName: mini\nVersion: 1.0\n",
    "entry_points.txt": "[tilespec.backends]\nmini = mini.backend:Threads\n"
    "mini-ptx = mini.backend:Ptx\nmini-gpu = mini.backend:Gpu\n",
}


def give_up(message: str) -> NoReturn:
    print(f"learn.py: {message}", file=sys.stderr)
    sys.exit(2)


def blanked(source: str) -> str:
    def blank(answer: re.Match[str]) -> str:
        function = re.findall(r"^def (\w+)", source[: answer.start()], re.MULTILINE)[-1]
        return f'{answer[1]}raise NotImplementedError("exercise: {function}")\n'

    return ANSWER.sub(blank, source)


def solved(source: str) -> str:
    return ANSWER.sub(r"\2", source)


def start(workspace: Path, is_solved: bool) -> int:
    if workspace.exists() and (not workspace.is_dir() or any(workspace.iterdir())):
        give_up(f"{workspace} is not empty, and may hold your work. Name a new folder.")
    files = {f"mini-1.0.dist-info/{name}": text for name, text in _PACKAGE.items()}
    for path in (GUIDE / "mini").glob("*.py"):
        source = path.read_text("utf-8")
        files[f"mini/{path.name}"] = solved(source) if is_solved else blanked(source)
        if path.name.startswith("step"):
            files[f".reference/{path.name}"] = solved(source)
    files["mini/__init__.py"] = (GUIDE / "standins.py").read_text("utf-8")
    for name, text in files.items():
        (workspace / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace / name).write_text(text, "utf-8")
    shutil.copytree(GUIDE / "cases", workspace / "cases")
    for name in ("kernels.py", "example.py", "measure.py"):
        shutil.copyfile(GUIDE / name, workspace / name)
    print(f"Wrote {workspace}. Begin with {GUIDE / '01-instructions.md'}")
    return 0


def explain(error: Exception, workspace: Path) -> str:
    """What went wrong, and where in the reader's step if it got that far."""
    if isinstance(error, NotImplementedError):
        return f"not written yet ({error})"
    text = str(error) if type(error).__name__ == "Wrong" else f"{type(error).__name__}: {error}"
    if re.search(r"unsupported operand.*'Op'", text):
        text += (
            "\nAn Op has no value until the kernel runs. Emit an instruction to compute with it."
        )
    steps = str(workspace / "mini" / f"step{int(os.environ['MINI_STEP']):02}")
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename.startswith(steps)]
    places = [f"\nat {Path(f.filename).name}:{f.lineno}: {f.line}" for f in frames[-1:]]
    return text + "".join(places)


def run_checks(workspace: Path, step: int) -> bool:
    try:
        checks = vars(importlib.import_module(f"checks.step{step:02}"))
    except Exception:
        print(f"FAIL  the compiler cannot be imported\n{traceback.format_exc(limit=-1)}")
        return False
    passed = True
    for check in [value for name, value in checks.items() if name.startswith("check_")]:
        title = check.__name__.removeprefix("check_").replace("_", " ")
        try:
            check()
            print(f"ok    {title}", flush=True)
        except Exception as error:
            passed = False
            print(f"FAIL  {title}\n      " + explain(error, workspace).replace("\n", "\n      "))
    return passed


def run_cases(workspace: Path, step: int) -> bool:
    """The step's YAML cases: on the thread interpreter, and from step 4 as PTX too."""
    cases = f"cases/step{step:02}.yaml"
    if not (workspace / cases).exists():
        return True
    backends = ["--backend=mini"]
    if step >= 4:
        has_gpu = importlib.import_module("mini.gpu").architecture()
        backends.append("--backend=mini-gpu" if has_gpu else "--backend=mini-ptx")
        if not has_gpu and not importlib.import_module("mini.ptx").find_ptxas():
            print("The PTX is made but not assembled: the extra `cuda` installs ptxas.", flush=True)
    command = [sys.executable, "-m", "tilespec", "run", cases, "--in-process", *backends]
    # PYTHONPATH may be relative to this folder.
    paths = os.pathsep.join([str(workspace), *map(os.path.abspath, sys.path)])
    done = subprocess.run(command, cwd=workspace, env=os.environ | {"PYTHONPATH": paths})
    return done.returncode == 0


def check(workspace: Path, step: int) -> int:
    if not (workspace / ".reference").is_dir():
        give_up(f"{workspace} is not a workspace. `learn.py start {workspace}` writes one.")
    if step > 2 and not importlib.util.find_spec("tilespec"):
        give_up(
            f"from step 3 on, the checks need TinyTriton: pip install '{GUIDE.parents[1]}[cuda]'"
        )
    os.environ["MINI_STEP"] = str(step)
    # Python's cache would miss an edit that keeps the file's size within the same second.
    os.environ["PYTHONDONTWRITEBYTECODE"], sys.dont_write_bytecode = "1", True
    sys.path.insert(0, str(workspace))
    source_of = importlib.import_module("mini").source_of
    files = [source_of(path.name) for path in sorted((GUIDE / "mini").glob("step*.py"))]
    if not files[step - 1].exists():
        give_up(f"{files[step - 1]} is missing. A new workspace has a blank one.")
    if skipped := [n for n in range(1, step) if files[n - 1].parent.name == ".reference"]:
        print(f"The reference stands in for step {', '.join(map(str, skipped))}.")
    passed = run_checks(workspace, step)
    sys.stdout.flush()
    passed = passed and run_cases(workspace, step)
    print(f"Step {step} {'passes' if passed else 'does not pass yet'}.")
    return 0 if passed else 1


def main() -> int:
    parser = argparse.ArgumentParser(description="Build a GPU compiler in fifteen steps.")
    commands = parser.add_subparsers(dest="command", required=True)
    starter = commands.add_parser("start", help="write a workspace with the exercises blank")
    starter.add_argument("workspace", type=Path, metavar="DIR")
    starter.add_argument("--solved", action="store_true", help="fill in every answer")
    checker = commands.add_parser("check", help="run one step's checks")
    checker.add_argument("workspace", type=Path, metavar="DIR")
    checker.add_argument("step", type=int, choices=range(1, 16), metavar="STEP", help="1 to 15")
    options = parser.parse_args()
    workspace = options.workspace.expanduser().resolve()
    try:
        if options.command == "start":
            return start(workspace, options.solved)
        return check(workspace, options.step)
    except OSError as error:
        give_up(str(error))


if __name__ == "__main__":
    sys.exit(main())
