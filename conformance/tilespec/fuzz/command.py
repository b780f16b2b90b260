"""The `tilespec fuzz` command."""

from __future__ import annotations

import contextlib
import functools
import os
import signal
from pathlib import Path
from typing import Annotated

import typer

from tilespec.errors import SetupError

_DEFAULT_COUNT = 200


def fuzz(
    backend: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="Default: interpreter, simulator, and cuda if there is a GPU."
        ),
    ] = None,
    seed: Annotated[
        int, typer.Option(min=0, help="Of the first kernel; the next has the next.")
    ] = 0,
    count: Annotated[int | None, typer.Option(min=1, help="Stop after this many kernels.")] = None,
    seconds: Annotated[float | None, typer.Option(min=0.001, help="Stop after this long.")] = None,
    jobs: Annotated[int, typer.Option(min=1, max=1024, help="Processes.")] = 1,
    output: Annotated[
        Path, typer.Option(file_okay=False, metavar="FOLDER", help="For the failures' cases.")
    ] = Path("fuzz-failures"),
    shrink_seconds: Annotated[float, typer.Option(min=0, help="For shrinking one failure.")] = 30,
    timeout: Annotated[
        float, typer.Option(min=0.001, max=1e6, help="Seconds for one kernel.")
    ] = 120,
    show: Annotated[bool, typer.Option("--show", help="Print the seed's kernel and stop.")] = False,
    family: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="ops (the default) or composed.")
    ] = None,
    summary: Annotated[
        Path | None, typer.Option(dir_okay=False, metavar="FILE", help="Write the totals as JSON.")
    ] = None,
) -> None:
    """Compare random kernels with the interpreter, and shrink each failure to a case."""
    from tilespec.backends import default_backends, require_available
    from tilespec.fuzz.campaign import Campaign
    from tilespec.fuzz.families import FAMILIES

    families = list(dict.fromkeys(family or ["ops"]))
    for name in families:
        if name not in FAMILIES:
            raise SetupError(f"there is no family `{name}`; there are {', '.join(FAMILIES)}")
    if show:
        print("\n".join(FAMILIES[name].generate(seed).source for name in families), end="")
        return
    backends = backend or [name for name in default_backends() if name != "ptx"]
    for name in backends:
        require_available(name)
    _require_writable(output, f"failures to {output}")
    if summary:
        _require_writable(summary.parent, f"the summary to {summary}")
    count = count or (None if seconds else _DEFAULT_COUNT)
    report = functools.partial(print, flush=True)
    campaign = Campaign(
        backends, seed, count, seconds, output, shrink_seconds, timeout, report, families, summary
    )
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):  # what has run so far still counts
        campaign.run(jobs)
    for (name, cause), seeds in sorted(campaign.failures.items(), key=lambda item: -len(item[1])):
        print(f"{len(seeds):6} on {name}: {cause} (seeds {', '.join(map(str, seeds[:6]))})")
    print(f"{campaign.summary()}, on {', '.join(backends)}, from seed {seed}")
    if campaign.failures:
        raise typer.Exit(1)
    if not campaign.statuses["agreed"]:
        raise SetupError("no kernel ran")


def _require_writable(folder: Path, what: str) -> None:
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        raise SetupError(f"cannot write {what}: {existing} is not a writable folder")
