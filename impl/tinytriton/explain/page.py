"""Explanations as one HTML file that needs nothing else."""

from __future__ import annotations

import inspect
import os
from importlib.resources import files
from typing import Any

import jinja2

from tinytriton.explain.advice import LEADING
from tinytriton.explain.explanation import Explanation, explanations
from tinytriton.explain.listings import Row
from tinytriton.explain.recording import Recording
from tinytriton.explain.source import Place, place_of
from tinytriton.options import OPTIMISATIONS
from tinytriton.pipeline import LOWERING, SCHEDULING, TILE_PASSES


def as_html(recording: Recording, title: str = "") -> str:
    """All that comes from the user goes in as JSON, and the page's script shows it as text."""
    assets = {
        kind: (files(__package__) / f"page.{kind}").read_text("utf-8")
        for kind in ("html.j2", "css", "js")
    }
    environment = jinja2.Environment(autoescape=True)
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    variants = [_variant(each) for each in explanations(recording)]
    return environment.from_string(assets.pop("html.j2")).render(
        title=title, variants=variants, **assets
    )


def _purpose(name: str) -> str:
    """An optimisation's description, or else the first line of the pass's own docstring."""
    if job := OPTIMISATIONS.get(name):
        return f"Its job: {job}."
    run = next(step.run for step in (*TILE_PASSES, *SCHEDULING, *LOWERING) if step.name == name)
    return (inspect.getdoc(run) or inspect.getdoc(inspect.getmodule(run)) or "").partition("\n")[0]


def _variant(about: Explanation) -> dict[str, Any]:
    """A source line is known by its position in `source`."""
    index: dict[Place | None, int] = {place: at for at, place in enumerate(about.source.lines)}

    def rows(listing: list[Row]) -> list[Any]:
        return [(row.text, index.get(row.place), row.sign) for row in listing]

    pictures = list(dict.fromkeys(tile.picture for tile in about.tiles))
    return {
        "name": about.kernel.name,
        "title": about.title,
        "number": about.variant.number,
        "launch": about.launch,
        "arguments": about.arguments,
        "problem": about.problem,
        "resources": about.resources and vars(about.resources),
        "advice": [(index.get(a.place), a.cost, a.finding, a.fix) for a in about.advice],
        "leading": LEADING,
        "estimate": about.estimate,
        "source": [
            {
                "file": os.path.basename(place.file),
                "line": place.line,
                "text": text,
                "traffic": vars(about.traffic[place]) if place in about.traffic else None,
            }
            for place, text in about.source.lines.items()
        ],
        "sampling": about.variant.sample.note,
        "remarks": [
            (index.get(place_of(each.location)), each.applied, each.optimisation, each.message)
            for each in about.remarks
        ],
        "listings": [
            {"name": name, "title": title, "rows": rows(about.listing(name))}
            for name, title in about.stages.items()
        ],
        "passes": [
            {
                "name": step.name,
                "purpose": _purpose(step.name),
                "added": step.count("+"),
                "removed": step.count("-"),
                "rows": rows(step.diff),
            }
            for step in about.steps
        ],
        "tiles": [(index.get(t.place), t.title, pictures.index(t.picture)) for t in about.tiles],
        "pictures": [vars(picture) for picture in pictures],
        "compiles": about.compiles,
        "timings": about.kernel.timings,
    }
