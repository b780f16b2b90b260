"""The `tilebench` command. It exits with 0 if all is well, 1 on a regression or a wrong result,
and 2 if it could not run."""

import contextlib
import errno
import io
import shlex
import signal
import sys
import tempfile
import traceback
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option
from typer.core import TyperCommand

from tilebench import runs
from tilebench.errors import BenchError
from tilebench.files import require_temporary_room, require_writable
from tilebench.judge.history import History
from tilebench.judge.verdicts import IMPROVED
from tilebench.plans import CPU_PARTS, PARTS, Plan, Request, plan_comparison, plan_run
from tilebench.profiling.scripts import Script, profile_script
from tilebench.ptx_diff.command import ptx_diff
from tilebench.report import console
from tilebench.report.readme import refresh
from tilebench.rows import COMPARISON, OURS, PROFILE
from tilebench.store import Store
from tilebench.workloads import select
from tilespec import CaseError

app = typer.Typer(
    help="Benchmark the cases that have a `benchmark` key, and judge and render the results.",
    add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False,
)  # fmt: skip

Paths = Annotated[list[Path] | None, Argument(help="Case files or folders. Default: the shipped.")]
Workloads = Annotated[
    list[str] | None,
    Option("--workload", "-w", help="Names or patterns, such as 'matmul-*,add-f32'."),
]
StoreFolder = Annotated[Path, Option("--store", help="The folder that holds the history.")]
Commit = Annotated[str | None, Option(help="The name to record. Default: git's HEAD.")]
Gpu = Annotated[
    bool, Option(help="With --no-gpu, check and count on the CPU even if there is one.")
]
TrustHash = Annotated[bool, Option(help="Call identical code unchanged, whatever its time.")]
Deadline = Annotated[float | None, Option(min=0, help="Start nothing new after this many seconds.")]
CompileLimit = Annotated[
    float, Option(min=1, help="Seconds for one compilation, or one check on the CPU.")
]
RunName = Annotated[str | None, Option("--run", help="A run's id or commit. Default: the latest.")]
Out = Annotated[Path | None, Option(help="Where to write the report.")]
Compiler = Annotated[str, Option(help="The one under test: tinytriton, or triton for upstream.")]
Ablate = Annotated[
    list[str] | None,
    Option(help="Optimisations to turn off in turn; all: at once; each: the full table."),
]
Backend = Annotated[
    str | None, Option(help="What to time: cuda, or cpu. Default: cuda, if there is a GPU.")
]
Conformance = Annotated[
    str | None,
    Option(
        help="The conformance result to link to. Default: a conformance.html beside the report."
    ),
]
REPORTS = Path("reports")
_EVERY_PART = ", ".join(dict.fromkeys((*PARTS, *CPU_PARTS)))


@app.command()
def run(
    paths: Paths = None,
    workload: Workloads = None,
    contender: Annotated[
        list[str] | None,
        Option(help="Rivals: triton, library, tinytriton or none; on the CPU, torch.compile too."),
    ] = None,
    ablate: Ablate = None,
    measure: Annotated[
        list[str] | None, Option(help=f"Beside the kernels: {_EVERY_PART}, all or none.")
    ] = None,
    sweep: Annotated[
        list[str] | None, Option(help="More sizes, as in add-f32:n=1024,65536.")
    ] = None,
    store: StoreFolder = REPORTS,
    commit: Commit = None,
    gpu: Gpu = True,
    trust_hash: TrustHash = True,
    deadline: Deadline = None,
    compile_limit: CompileLimit = 90,
    verbose: Annotated[
        bool, Option("--verbose", "-v", help="Also print every configuration.")
    ] = False,
    compiler: Compiler = OURS,
    backend: Backend = None,
) -> None:
    """Check, measure and store; then print the results and the verdicts."""
    request = Request(paths, workload, gpu, deadline, compile_limit, trust_hash, compiler, backend)
    plan = plan_run(request, commit, measure, ablate, contender, sweep)
    raise typer.Exit(_execute(plan, store, verbose)[0])


@app.command()
def compare(
    base: Annotated[str, Argument(help="A git revision, or a folder with an exported tree.")],
    head: Annotated[str, Argument(help="The same; `.` is the working tree.")],
    paths: Annotated[
        list[Path] | None, Argument(help="Case files or folders. Default: the repository's.")
    ] = None,
    workload: Workloads = None,
    store: Annotated[Path | None, Option(help="Keep the samples in this history.")] = None,
    out: Out = None,
    gpu: Gpu = True,
    trust_hash: TrustHash = True,
    deadline: Deadline = None,
    compile_limit: CompileLimit = 90,
    compiler: Compiler = OURS,
    backend: Backend = None,
) -> None:
    """Compare the kernels of two revisions, or in TinyTriton's own repository its compiler."""
    request = Request(paths, workload, gpu, deadline, compile_limit, trust_hash, compiler, backend)
    require_temporary_room()
    with tempfile.TemporaryDirectory() as scratch, _importable(scratch):
        plan = plan_comparison(request, base, head, Path(scratch))
        status, name = _execute(plan, store or Path(scratch), out=out, keeps=bool(store))
        if out:
            _render(store or Path(scratch), name, out)
    raise typer.Exit(status)


class _ProfileCommand(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """`--ablate` with no names means each."""
        own = args[: args.index("--")] if "--" in args else args
        if "--ablate" in own:
            at = own.index("--ablate") + 1
            if at == len(own) or own[at].startswith("-") or Path(own[at]).is_file():
                args = [*args[:at], "each", *args[at:]]
        return super().parse_args(ctx, args)


@app.command(cls=_ProfileCommand, context_settings={"ignore_unknown_options": True})
def profile(
    script: Annotated[
        list[str], Argument(help="As for python. What follows `--` is always the script's.")
    ],
    ablate: Ablate = None,
    store: StoreFolder = REPORTS,
    commit: Commit = None,
    backend: Backend = None,
) -> None:
    """Run a script under both compilers, and list each kernel's time, resources and agreement."""
    raise typer.Exit(_profile(Script.checked(script, backend, ablate or ()), store, commit))


@app.command()
def report(
    store: StoreFolder = REPORTS,
    out: Out = None,
    run: RunName = None,
    conformance: Conformance = None,
) -> None:
    """Judge a stored run, and write report.md and index.html (by default into the store)."""
    raise typer.Exit(_render(store, run, out or store, conformance))


@app.command()
def readme(
    file: Annotated[Path, Argument(help="The page that has the markers.")] = Path("README.md"),
    store: StoreFolder = REPORTS,
    check: Annotated[
        bool, Option("--check", help="Write nothing, and exit with 1 if it is out of date.")
    ] = False,
    cpu: Annotated[
        bool,
        Option("--cpu", help="Those of the last run on a CPU, which have markers of their own."),
    ] = False,
) -> None:
    """Write the headline figures of the last whole GPU run into the README."""
    if not refresh(History(Store(store)), file, not check, cpu):
        print(f"{file} is up to date")
    elif check:
        print(f"{file} is out of date with {store}; `tilebench readme` rewrites its figures")
        raise typer.Exit(1)
    else:
        print(f"Wrote the figures in {file}")


@app.command()
def accept(
    reason: Annotated[str, Option(help="Why the change is intended. It is stored.")],
    workloads: Annotated[
        list[str] | None, Argument(help="Names or patterns. Default: all.")
    ] = None,
    store: StoreFolder = REPORTS,
    run: RunName = None,
) -> None:
    """Make a run the baseline, so that an intended change stops being reported."""
    history = History(Store(store))
    name = history.find_run(run)
    rows = history.details(name)
    if rows["scope"].iloc[0] == COMPARISON:
        raise BenchError(f"run {name} compares two revisions, so it cannot be a baseline")
    if rows["scope"].iloc[0] == PROFILE:
        raise BenchError(f"run {name} is a script's profile, which gets no verdicts")
    judged = [verdict.workload for verdict in history.judge(rows)]
    chosen = select(judged, workloads or ["*"], "workload")
    history.store.accept(name, chosen, reason)
    print(
        f"Run {name} ({rows['commit'].iloc[0]}) is now the baseline of {len(chosen)} workload(s)."
    )


@app.command()
def nightly(
    paths: Paths = None,
    workload: Workloads = None,
    store: StoreFolder = REPORTS,
    out: Out = None,
    commit: Commit = None,
    gpu: Gpu = True,
    deadline: Deadline = None,
    compile_limit: CompileLimit = 90,
    compiler: Compiler = OURS,
    conformance: Conformance = None,
    backend: Backend = None,
    profile: Annotated[
        list[str] | None, Option(help="A script to profile too, in quotes if it has arguments.")
    ] = None,
) -> None:
    """Measure everything, write the report, and make each confirmed gain the new baseline."""
    request = Request(paths, workload, gpu, deadline, compile_limit, True, compiler, backend)
    plan = plan_run(request, commit, ["all"], ablate=["each"] if request.subject == OURS else [])
    scripts = [Script.checked(_words(command), backend, ()) for command in profile or ()]
    status, name = _execute(plan, store, out=out or store)
    for script in scripts:
        try:
            own = _profile(script, store, commit)
        except BenchError as error:  # the night still gets its report
            print(f"tilebench: {error}", file=sys.stderr)
            own = 2
        status = status or own
    _render(store, name, out or store, conformance)
    history = History(Store(store))
    if gains := [v.workload for v in history.judge(history.details(name)) if v.verdict == IMPROVED]:
        history.store.accept(name, gains, "a confirmed improvement")
    raise typer.Exit(status)


app.command()(ptx_diff)


def _execute(
    plan: Plan, store: Path, verbose: bool = False, out: Path | None = None, keeps: bool = True
) -> tuple[int, str]:
    """The exit status, and the run's name. Whatever must be written is tried first."""
    history = History(Store(store))
    history.store.make_writable()
    if out:
        require_writable(out)
    require_temporary_room()
    recorder = runs.execute(plan, history, console.Progress())
    if not recorder.tables:
        raise BenchError("nothing was measured")
    rows = history.details(recorder.run)
    verdicts = history.judge(rows)
    console.print_results(rows, verdicts, verbose)
    if keeps:
        print(f"{'Stored' if recorder.finished else 'Cut short, and stored'} in {recorder.path}")
    elif not recorder.finished:
        print("Cut short")
    return console.exit_status(rows, verdicts) or (0 if recorder.finished else 2), recorder.run


def _profile(script: Script, store: Path, commit: str | None) -> int:
    history = History(Store(store))
    history.store.make_writable()
    require_temporary_room()
    recorder = profile_script(script, history, commit)
    rows = history.details(recorder.run)
    console.print_profile(rows)
    print(f"{'Stored' if recorder.finished else 'Cut short, and stored'} in {recorder.path}")
    return console.exit_status(rows, []) or (0 if recorder.finished else 2)


def _words(command: str) -> list[str]:
    try:
        return [command] if Path(command).is_file() else shlex.split(command)
    except ValueError as error:
        raise BenchError(f"cannot read the command `{command}`: {error}") from None


def _render(store: Path, run: str | None, out: Path, conformance: str | None = None) -> int:
    from tilebench.report.document import write_report  # matplotlib is slow to import

    history = History(Store(store))
    rows = history.details(history.find_run(run))
    verdicts = history.judge(rows)
    write_report(history, rows, verdicts, out, conformance)
    print(f"{console.summary(rows, verdicts)}\nWrote {out / 'report.md'} and {out / 'index.html'}")
    return console.exit_status(rows, verdicts)


@contextlib.contextmanager
def _importable(folder: str) -> Iterator[None]:
    sys.path.insert(0, folder)
    try:
        yield
    finally:
        sys.path.remove(folder)


def _show_warning(message: Any, *_: Any, **__: Any) -> None:
    print(f"tilebench: warning: {message}", file=sys.stderr)


def main() -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that `timeout` ends a run well
    warnings.showwarning = _show_warning
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name outside the locale's letters
    try:
        app(prog_name="tilebench")
    except (BenchError, CaseError) as error:
        print(f"tilebench: {error}", file=sys.stderr)
        sys.exit(2)
    except Exception as error:
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            where = error.filename or f"the temporary folder {tempfile.gettempdir()}"
            print(f"tilebench: cannot write in {where}: {error.strerror}", file=sys.stderr)
        else:
            traceback.print_exc()
        sys.exit(2)  # 1 would read as a regression
