"""The command line of `tilespec record`."""

from __future__ import annotations

import pickle
import shlex
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from tilespec.errors import SetupError
from tilespec.storage import check_writable, scratch_folder

SETTINGS = {"ignore_unknown_options": True}


def record(
    script: Annotated[list[str], typer.Argument(metavar="SCRIPT | -m MODULE [ARGS]...")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the cases.")],
    max_size: Annotated[
        float,
        typer.Option(min=0.001, max=1e6, metavar="MB", help="Of the arrays stored with a case."),
    ] = 16,
    per_kernel: Annotated[
        int, typer.Option(min=1, metavar="N", help="The most launches to record of one kernel.")
    ] = 20,
) -> None:
    """Run a script, and write a case for each distinct launch that it makes.

    Arguments after `--` go to the script, whatever their names.
    """
    from tilespec.recording import capture

    if script == ["-m"] or not (script[0] == "-m" or Path(script[0]).is_file()):
        raise SetupError(f"expected a Python script, or -m MODULE; there is no file {script[0]}")
    check_writable(out / "case.yaml")
    limit = int(max_size * 1e6)
    with scratch_folder() as scratch:
        command = [sys.executable, "-m", capture.__name__, scratch, str(limit), str(per_kernel)]
        status = subprocess.call([*command, *script])
        drafts = sorted(Path(scratch).glob(f"*{capture.DRAFT}"), key=lambda p: p.stat().st_mtime_ns)
        outcomes = _write_cases(drafts, out, limit)
        left_out = len(list(Path(scratch).glob(f"*{capture.LEFT_OUT}")))
    ended = f"the script ended with status {status}"
    if not drafts:
        raise SetupError(f"{ended if status else 'the script ended'} before it launched a kernel")
    print(", ".join(f"{count} {outcome}" for outcome, count in outcomes.items()) + ".")
    if left_out:
        print(f"{left_out} more launches were left out; --per-kernel raises the limit.")
    if status:
        print(f"Later launches may be missing: {ended}.")
    if outcomes.keys() - {"not recorded"}:
        print(f"To run the cases: {shlex.join(['tilespec', 'run', str(out)])}")
    raise typer.Exit(1 if status or outcomes["not recorded"] else 0)


def _write_cases(drafts: list[Path], out: Path, limit: int) -> Counter[str]:
    from tilespec.recording.drafts import UnrecordableError
    from tilespec.recording.writing import CaseWriter

    outcomes: Counter[str] = Counter()
    stems: Counter[str] = Counter()
    for file in drafts:
        draft = pickle.loads(file.read_bytes())
        stem = f"{draft.name.strip('_')}-{draft.digest}"
        stems[stem] += 1  # a factory's kernels share a name
        path = out / f"{stem}{f'-{stems[stem]}' * (stems[stem] > 1)}.yaml"
        try:
            if draft.problem:
                raise UnrecordableError(draft.problem)
            outcome = "kept, as recorded before" if path.exists() else "written"
            if not path.exists():
                CaseWriter(draft, path, limit).write()
            print(f"{path}: {outcome}", flush=True)
        except UnrecordableError as error:
            outcome = "not recorded"
            print(f"{draft.name}, launched at {draft.origin}: {outcome}: {error}", flush=True)
        outcomes[outcome] += 1
    return outcomes
