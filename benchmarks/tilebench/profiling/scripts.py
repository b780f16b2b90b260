"""Running a script once for each contender, and making rows of what was seen."""

from __future__ import annotations

import importlib.util
import math
import os
import pickle
import shlex
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from tilebench import revisions
from tilebench.errors import BenchError
from tilebench.judge.history import History
from tilebench.measure.session import Setup
from tilebench.plans import Plan, choose_ablations, choose_backend, find_device
from tilebench.profiling import agreement, recording
from tilebench.profiling.recording import Recording, Seen
from tilebench.rows import CPU, CUDA, IDENTICAL, OK, OURS, PROFILE, UPSTREAM, WRONG, Row
from tilebench.runs import Recorder


@dataclass(frozen=True)
class Script:
    arguments: Sequence[str]  # as for `python`
    backend: str
    ablate: Sequence[str]

    @classmethod
    def checked(
        cls, arguments: Sequence[str], backend: str | None, ablate: Sequence[str]
    ) -> Script:
        if list(arguments) in ([], ["-m"]):
            raise BenchError("name a script to profile, or a module after -m")
        if arguments[0] != "-m" and not Path(arguments[0]).is_file():
            raise BenchError(f"there is no script {arguments[0]}")
        chosen = choose_backend(backend or (CUDA if find_device() else CPU))
        assert chosen
        if chosen == CUDA and not _is_installed("torch"):
            raise BenchError("profiling on a GPU needs PyTorch, which is not installed")
        return cls(arguments, chosen, choose_ablations(ablate, chosen))

    @property
    def name(self) -> str:
        return self.arguments[1] if self.arguments[0] == "-m" else Path(self.arguments[0]).name

    def record(self, contender: str, disabled: str = "") -> Recording:
        """Its output goes to standard error, which leaves standard output to the tables."""
        without = f", without {disabled}" if disabled else ""
        print(f"Running {self.name} under {contender}{without}", file=sys.stderr, flush=True)
        variables = {"TINYTRITON_BACKEND": CPU} if self.backend == CPU else {}
        if disabled:
            already = os.environ.get("TINYTRITON_DISABLE", "")
            variables["TINYTRITON_DISABLE"] = f"{already} {disabled}"
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "recording")
            command = [sys.executable, "-P", "-c", f"import {recording.__name__} as r; r.main()"]
            command += [str(file), contender, self.backend, self.name, *self.arguments]
            status = subprocess.run(command, env=os.environ | variables, stdout=2).returncode
            found: Recording = pickle.loads(file.read_bytes()) if file.exists() else Recording()
        if status and not found.error:
            found.error = f"the process ended with {status}"
        return found


def _is_installed(package: str) -> bool:
    return importlib.util.find_spec(package) is not None


def profile_script(script: Script, history: History, commit: str | None) -> Recorder:
    """An interrupt keeps what is done."""
    ours = script.record(OURS)
    if not ours.workloads:
        why = f"failed: {ours.error}" if ours.error else f"launched no kernel on `{script.backend}`"
        raise BenchError(f"{script.name} {why}")
    plan = Plan([], Setup({}, None), commit or revisions.current_commit(), PROFILE, True)
    recorder = Recorder(plan, history, ours.device, say=lambda rows: None)
    theirs = None
    try:
        try:
            if script.backend == CUDA and _is_installed(UPSTREAM):
                theirs = script.record(UPSTREAM)
        finally:
            recorder.add(rows_of(script, ours, OURS, beside=theirs))
        recorder.add(rows_of(script, theirs, UPSTREAM) if theirs else [])
        for name in script.ablate:
            recorder.add(rows_of(script, script.record(OURS, name), OURS, ours, disabled=name))
        recorder.finished = True
    except KeyboardInterrupt:
        pass
    recorder.save()
    return recorder


def rows_of(
    script: Script,
    seen: Recording,
    contender: str,
    beside: Recording | None = None,
    disabled: str = "",
) -> Iterator[Row]:
    """`beside` is the run that these rows are compared with."""
    common = {"kind": PROFILE, "size": shlex.join(script.arguments), "contender": contender}
    common |= {"disabled": disabled, "status": OK}
    for workload, kernels in seen.workloads.items():
        for name, kernel in kernels.items():
            row: Row = common | {"workload": workload, "point": name} | kernel.columns
            if other := beside and beside.workloads.get(workload, {}).get(name):
                row |= _against(kernel, other, bool(disabled))
            yield row
    if seen.error:
        yield common | {"workload": script.name, "status": "error", "detail": seen.error}


def _against(kernel: Seen, other: Seen, is_ablated: bool) -> Row:
    own, theirs = kernel.columns, other.columns
    if is_ablated and own["hash"] == theirs["hash"]:
        return {"status": IDENTICAL}
    if own["calls"] != theirs["calls"]:
        return {"detail": f"{own['calls']:g} calls against {theirs['calls']:g}"}
    ratios = [a / b for a, b in zip(own["rounds"], theirs["rounds"], strict=False)]
    row: Row = {"ratios": ratios, "reference": "all on" if is_ablated else UPSTREAM}
    distance, doubt = agreement.compare(kernel.samples, other.samples)
    if distance is None:
        return row | {"detail": doubt}
    if distance.value > agreement.TOLERANCE:
        how = (
            "in its NaNs or infinities"
            if math.isinf(distance.value)
            else f"by {distance.value:.2g}"
        )
        row |= {"status": WRONG, "detail": f"`{distance.argument}` differs {how}"}
    return row | {"distance": distance.value}
