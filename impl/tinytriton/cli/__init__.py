"""The `tinytriton` command."""

from __future__ import annotations

import os
import signal
import subprocess
import sys
from typing import Annotated

import typer

import tinytriton
from tinytriton import settings
from tinytriton.cli import explain
from tinytriton.compat.pytorch import choice
from tinytriton.compat.pytorch.imports import has_upstream
from tinytriton.compat.redirect import reach_children
from tinytriton.verify import ledger

__all__ = ["app", "main"]

# Everything from the script's name on belongs to the script.
PASS_THROUGH = {"ignore_unknown_options": True, "allow_interspersed_args": False}

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"TinyTriton {tinytriton.VERSION}, for Triton {tinytriton.__version__}'s language")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """A compiler for the Triton kernel language, in Python."""


@app.command(context_settings=PASS_THROUGH)
def run(
    arguments: Annotated[
        list[str], typer.Argument(metavar="SCRIPT | -m MODULE [ARGS]...", show_default=False)
    ],
    verify: Annotated[
        bool,
        typer.Option(
            "--verify",
            help="Compare launches with unoptimised code, and exit 1 if a result is wrong.",
        ),
    ] = False,
    upstream_inductor: Annotated[
        bool,
        typer.Option(
            "--upstream-inductor",
            help="Leave the kernels that torch.compile writes to upstream Triton.",
        ),
    ] = False,
) -> None:
    """Run Python code, and the processes it starts, with `import triton` meaning TinyTriton."""
    if upstream_inductor:
        if not has_upstream():
            print("tinytriton: --upstream-inductor needs Triton installed", file=sys.stderr)
            raise typer.Exit(2)
        os.environ[choice.VARIABLE] = "1"
    if verify:
        os.environ["TINYTRITON_VERIFY"] = "1"
    try:
        verify = settings.current().verify
    except settings.SettingsError as error:
        print(f"tinytriton: {error}", file=sys.stderr)
        raise typer.Exit(2) from None
    reach_children(os.environ)
    command = [sys.executable, *arguments]
    if verify:
        ledger.start()  # this process stays, to give the verdict however the script ends
    if verify or os.name == "nt":  # there, exec returns to the shell at once
        raise typer.Exit(_supervise(command))
    os.execv(sys.executable, command)


def _supervise(command: list[str]) -> int:
    """The command's exit status, as a shell would give it."""
    signal.signal(signal.SIGINT, lambda *_: None)  # a terminal sends it to the child too
    child = subprocess.Popen(command, close_fds=False)
    signal.signal(signal.SIGTERM, lambda *_: child.terminate())
    status = child.wait()
    return status if status >= 0 else 128 - status


app.command(context_settings=explain.SETTINGS)(explain.explain)


@app.command()
def doctor() -> None:
    """Check this machine, run a kernel on each backend, and say how to fix what is missing."""
    from tinytriton.cli.checkup import check_machine

    raise typer.Exit(check_machine())


def main() -> None:
    app(prog_name="tinytriton")
