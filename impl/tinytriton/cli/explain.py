"""`tinytriton explain`: runs a script in this process, and reports on the kernels it launched."""

from __future__ import annotations

import difflib
import errno
import io
import os
import runpy
import sys
import tempfile
import traceback
from pathlib import Path
from typing import Annotated, NoReturn

import typer

from tinytriton import settings
from tinytriton.compat.redirect import redirect_imports

# Options that are not ours go to the script, and so does everything after `--`.
SETTINGS = {"ignore_unknown_options": True}
_SHOW = "Print only this: advice, tiles, a stage such as ptx, a pass such as fold. May be repeated."


def explain(
    arguments: Annotated[
        list[str], typer.Argument(metavar="SCRIPT | -m MODULE [ARGS]...", show_default=False)
    ],
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write the explorer.")] = None,
    show: Annotated[list[str] | None, typer.Option(metavar="PART", help=_SHOW)] = None,
    line: Annotated[
        list[int] | None, typer.Option(help="Print only what comes from this source line.")
    ] = None,
) -> None:
    """Run a script, and show what the compiler did with each kernel that it launched."""
    from tinytriton.explain import as_html, as_text, record
    from tinytriton.explain.text import PARTS, SUMMARY

    for part in show or ():
        if part not in PARTS:
            close = difflib.get_close_matches(part, PARTS, 1)
            advice = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(PARTS)}"
            _refuse(f"--show cannot be {part!r}: {advice}")
    page = html and _writable(html)
    _check(arguments)
    name = arguments[arguments[0] == "-m"]
    redirect_imports()
    with record() as recording:
        succeeded = _run(arguments)
    if not recording.kernels:
        _refuse(f"{name} launched no kernel in its own process")
    try:
        text = as_text(recording, show or SUMMARY, line or ())
        markup = as_html(recording, name) if page else ""
    except OSError as error:  # ptxas and nvdisasm work on files
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT)
        full = f"the temporary folder {tempfile.tempdir} is full: make room, or set TMPDIR"
        _refuse(full if is_full else f"cannot compile the kernels for a GPU: {error}")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        if page:  # first, as whatever reads the text may close the pipe
            _replace(page, markup)
            print(f"Wrote {html}", file=sys.stderr)
    except OSError as error:
        print(text)
        _refuse(f"cannot write {html}: {error.strerror}")
    print(text)
    raise typer.Exit(0 if succeeded else 1)


def _check(arguments: list[str]) -> None:
    try:
        settings.current()
    except settings.SettingsError as error:
        _refuse(str(error))
    if arguments == ["-m"]:
        _refuse("-m needs the name of a module")
    if arguments[0] != "-m" and not os.path.exists(arguments[0]):
        _refuse(f"there is no script {arguments[0]}")


def _writable(path: Path) -> Path:
    """Checked first, since the script may run long; and absolute, since it may change folder."""
    page = path.expanduser().absolute()
    if page.suffix == ".py":
        _refuse(f"--html names the page to write, and {path} is Python code")
    if page.is_dir():
        _refuse(f"cannot write {path}: it is a folder")
    if not page.parent.is_dir():
        _refuse(f"cannot write {path}: there is no folder {path.parent}")
    if page.exists() and not os.access(page, os.W_OK):
        _refuse(f"cannot write {path}: it is read-only")
    try:
        if not _is_a_stream(page):
            with tempfile.TemporaryFile(dir=page.resolve().parent, buffering=0) as trial:
                trial.write(b" ")
    except OSError as error:
        _refuse(f"cannot write {path}: {error.strerror}")
    return page


def _is_a_stream(page: Path) -> bool:
    return page.exists() and not page.is_file()


def _replace(page: Path, markup: str) -> None:
    """If it fails, an earlier page is left whole."""
    data = markup.encode("utf-8", "replace")
    if _is_a_stream(page):
        page.write_bytes(data)
        return
    page = page.resolve()
    draft = page.with_name(f".explain-{os.getpid()}.html")
    try:
        draft.write_bytes(data)
        draft.replace(page)
    finally:
        draft.unlink(missing_ok=True)


def _run(arguments: list[str]) -> bool:
    """As `python ARGUMENTS` would. If it fails, what it launched until then is still explained."""
    is_module = arguments[0] == "-m"
    sys.argv = arguments[is_module:]
    sys.path.insert(0, os.getcwd() if is_module else os.path.dirname(os.path.realpath(sys.argv[0])))
    try:
        if is_module:
            runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
        else:
            runpy.run_path(os.path.abspath(sys.argv[0]), run_name="__main__")
    except SystemExit as exit:
        if isinstance(exit.code, str):
            print(exit.code, file=sys.stderr)
        return not exit.code
    except (Exception, KeyboardInterrupt) as error:
        frames = error.__traceback__
        while frames and frames.tb_frame.f_globals.get("__name__") in (__name__, "runpy"):
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames)
        return False
    return True


def _refuse(message: str) -> NoReturn:
    print(f"tinytriton: {message}", file=sys.stderr)
    raise typer.Exit(2)
