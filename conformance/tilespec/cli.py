"""The `tilespec` command. Exit status: 0 passed, 1 a failure, 2 could not run."""

from __future__ import annotations

import io
import itertools
import json
import os
import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from tilespec.discovery import shipped_spec
from tilespec.errors import CaseError, SetupError
from tilespec.fuzz.command import fuzz
from tilespec.mutation.command import mutate
from tilespec.recording import command as recording

app = typer.Typer(
    help="Run Triton kernels against cases written in YAML.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _option(text: str, metavar: str | None = None) -> Any:
    return typer.Option(help=text, metavar=metavar, show_default=False)


Names = list[str] | None
Outputs = Annotated[
    list[Path] | None,
    _option("Write results: .json, .xml (JUnit), .md or .html (matrix), .txt (failures).", "FILE"),
]


@app.command(
    context_settings={"allow_extra_args": True, "ignore_unknown_options": True},
    options_metavar="[PATH...] [OPTIONS]",
)
def run(
    context: typer.Context,
    backend: Annotated[
        Names, _option("Default: interpreter, simulator, and cuda or else ptx.", "NAME")
    ] = None,
    full: Annotated[bool, typer.Option("--full", help="Sweep every variant, and blame.")] = False,
    variant: Annotated[Names, _option("Only this variant, such as no-fold.", "NAME")] = None,
    blame: Annotated[bool, typer.Option("--blame", help="Name the pass at fault.")] = False,
    shard: Annotated[str | None, _option("Run one part of N.", "I/N")] = None,
    per_case: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Sample N combinations of each case.")
    ] = None,
    timeout: Annotated[
        float, typer.Option(min=0.001, max=1e6, metavar="SECONDS", help="For one item.")
    ] = 120,
    time_limit: Annotated[
        float | None, _option("After this, report the remaining items as not run.", "SECONDS")
    ] = None,
    in_process: Annotated[
        bool, typer.Option("--in-process", help="No isolation and no timeout, for debugging.")
    ] = False,
    expected_failures: Annotated[
        Names, _option("Use this list for a backend, in place of its own.", "BACKEND=FILE")
    ] = None,
    output: Outputs = None,
    commit: Annotated[
        str | None, _option("What the results call the commit. Default: ask git.", "NAME")
    ] = None,
) -> None:
    """Run cases (by default the spec's). Other options, such as -k, -x and -n, go to pytest."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # workers, not threads, use the cores
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"  # `-p NAME` adds one
    import pytest

    from tilespec.backends import default_backends
    from tilespec.results.files import check_output
    from tilespec.storage import scratch_folder

    for path in output or []:
        check_output(path)
    scratch_folder().cleanup()  # pytest itself would fail obscurely without room there
    values = context.params | {"backend": backend or default_backends()}
    ours = [flag for name, value in values.items() for flag in _plugin_flags(name, value)]
    remote = any(word.startswith("--tx") for word in context.args)
    spread = remote or any(word.startswith(("-n", "--numprocesses")) for word in context.args)
    status = pytest.main(
        [
            *("-p", "xdist", "-p", "tilespec.plugin", "--tilespec-command", *ours),
            *("-q", "--tb=no", "-rN", "--assert=plain", "--continue-on-collection-errors"),
            *("-o", "python_files=no-python-tests", "-o", "addopts="),
            *(["--dist=worksteal"] if spread else []),
            *(_for_remote_workers(context.args) if remote else context.args),
        ]
    )
    if status == pytest.ExitCode.NO_TESTS_COLLECTED:
        raise SetupError("no case was found, or none was selected")
    raise typer.Exit(min(int(status), 2))


def _plugin_flags(name: str, value: Any) -> list[str]:
    flag = f"--tilespec-{name.replace('_', '-')}"
    if value is None or isinstance(value, bool):
        return [flag] if value else []
    return [f"{flag}={item}" for item in (value if isinstance(value, list | tuple) else [value])]


def _for_remote_workers(words: list[str]) -> list[str]:
    """xdist refuses to send a worker a path that it has not copied there, but sends any option."""
    paths = list(itertools.takewhile(lambda word: not word.startswith("-"), words))
    return [*(f"--tilespec-path={path}" for path in paths), *words[len(paths) :]]


@app.command()
def check(
    paths: Annotated[list[Path] | None, typer.Argument(exists=True, metavar="[PATH...]")] = None,
    every: Annotated[
        bool, typer.Option("--every", help="Evaluate each combination, not just a case's first.")
    ] = False,
) -> None:
    """Validate cases without running them; for the spec, its coverage too."""
    from tilespec import checking

    findings = checking.check(paths or [shipped_spec()], every)
    for mistake in findings.mistakes:
        print(str(mistake).removeprefix(f"{Path.cwd()}{os.sep}"))
    if not (findings.cases or findings.mistakes):
        raise SetupError("no case was found")
    clauses = f", {findings.clauses} clauses" if findings.clauses else ""
    counts = f"{len(findings.cases)} cases, {findings.combinations} combinations{clauses}"
    print(f"{counts}: {len(findings.mistakes) or 'no'} mistakes")
    raise typer.Exit(1 if findings.mistakes else 0)


@app.command()
def report(
    files: Annotated[list[Path], typer.Argument(metavar="RESULTS.json...")], output: Outputs = None
) -> None:
    """Merge the results of runs or shards, print their table, and write them in other forms."""
    from tilespec.results.files import check_output, write_results
    from tilespec.results.records import exit_status, merge, read_stored
    from tilespec.results.summary import topic_table

    for path in output or []:
        check_output(path)
    stored = [read_stored(file) for file in files]
    results = merge(result for results, _ in stored for result in results)
    for path in output or []:
        write_results(path, results, [run for _, runs in stored for run in runs])
    print(topic_table(results))
    raise typer.Exit(exit_status(results))


@app.command()
def new(
    kernel: Annotated[str, typer.Argument(metavar="FILE.py:NAME | MODULE:NAME")],
    output: Annotated[Path | None, _option("Default: NAME.yaml.", "FILE")] = None,
) -> None:
    """Write a starting case from a kernel's signature."""
    from tilespec.starter import starting_case

    path = output or Path(f"{kernel.rpartition(':')[2].strip()}.yaml")
    text = starting_case(kernel, path.parent)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise SetupError(f"cannot write {path}: {error.strerror}; --output names another") from None
    print(f"Wrote {path}. Fill it in, then: {shlex.join(['tilespec', 'run', str(path)])}")


@app.command()
def schema() -> None:
    """Print the JSON Schema of a case, for completion in editors."""
    from tilespec.schema import CaseSpec

    print(json.dumps(CaseSpec.model_json_schema(), indent=2))


app.command(context_settings=recording.SETTINGS)(recording.record)
app.command()(fuzz)
app.command()(mutate)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # titles need not suit the locale
    try:
        app(prog_name="tilespec")
    except (SetupError, CaseError) as error:
        print(f"tilespec: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        from tilespec.storage import lack_of_room

        if not (cause := lack_of_room(error)):
            raise
        print(f"tilespec: {cause}", file=sys.stderr)
        sys.exit(2)
