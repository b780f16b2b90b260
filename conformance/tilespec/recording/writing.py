"""A draft as a case: a YAML file, its arrays, and where need be a copy of its kernel."""

from __future__ import annotations

import hashlib
import itertools
import math
import os
import textwrap
import zipfile
from pathlib import Path
from typing import Any

import ml_dtypes
import numpy as np
import yaml

from tilespec.backends.base import LaunchError
from tilespec.cases import load_case
from tilespec.dtypes import DTYPES, Array, is_float
from tilespec.errors import CaseError
from tilespec.importing import find_module, without_prefixes
from tilespec.instances import Instance
from tilespec.reading import Document
from tilespec.recording.drafts import Draft, Function, Memory, UnrecordableError, View
from tilespec.recording.replay import Snapshot, snapshots
from tilespec.references import Reference

_SNAPSHOT = (
    "The expected values are a SNAPSHOT of what TinyTriton's interpreter computed. They show when "
    "a result changes, not that it is right. To test that, write your own `expect`."
)


class _Line(dict[str, Any]):
    """A mapping that is written on one line."""


class _Dumper(yaml.SafeDumper):
    pass


_Dumper.add_representer(_Line, lambda d, v: d.represent_mapping("tag:yaml.org,2002:map", v, True))
_Dumper.add_representer(list, lambda d, v: d.represent_sequence("tag:yaml.org,2002:seq", v, True))


class CaseWriter:
    def __init__(self, draft: Draft, path: Path, limit: int) -> None:
        self._draft, self._path, self._limit = draft, path, limit
        self._data = path.with_suffix(".npz")
        self._notes = [f"Recorded from the launch at {draft.origin}. {_SNAPSHOT}"]
        self._stored: dict[str, Array] = {}
        self._copy: Path | None = None

    def write(self) -> None:
        """Raises UnrecordableError, and then leaves nothing behind."""
        draft, stem = self._draft, self._path.stem
        try:
            case = self._launch()
            self._save_arrays()
            case["outputs"] = self._outputs(case)
            self._save_arrays()
            touched = sum(_size_of(view) for memory in draft.memory for view in memory.views)
            case["benchmark"] = _Line(workloads={stem: {}}, bytes=touched)
            filled = {key: value for key, value in case.items() if value}
            notes = [line for note in self._notes for line in textwrap.wrap(note, 98)]
            text = yaml.dump(filled, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=999)
            self._path.write_text("".join(f"# {line}\n" for line in notes) + text, encoding="utf-8")
        except BaseException:
            for file in filter(None, (self._path, self._data, self._copy)):
                file.unlink(missing_ok=True)
            raise

    def _launch(self) -> dict[str, Any]:
        """The case, but for its outputs."""
        draft = self._draft
        settings = [*draft.params.values(), *draft.constexpr.values()]
        names = self._references([draft.kernel, *(f for f in settings if isinstance(f, Function))])
        inputs = {k: v for memory in draft.memory for k, v in self._inputs(memory).items()}

        def spelled(section: dict[str, Any]) -> dict[str, Any]:
            return {key: names.get(value, value) for key, value in section.items()}

        return {
            "title": f"{draft.name} computes what was recorded ({draft.digest})",
            "kernel": names[draft.kernel],
            "params": spelled(draft.params),
            "constexpr": spelled(draft.constexpr),
            "launch": _Line(draft.launch),
            "grid": draft.grid,
            "inputs": inputs | draft.composites,
        }

    def _references(self, functions: list[Function]) -> dict[Function, str]:
        """To the functions where they live if they load from there, and else to a copy."""
        draft, folder = self._draft, self._path.parent
        try:
            return {function: _reference(function, folder) for function in functions}
        except UnrecordableError as error:
            why = str(error)
        if draft.why_no_copy:
            raise UnrecordableError(f"{why}, and it cannot be copied: {draft.why_no_copy}")
        digest = hashlib.sha256(draft.copy.encode()).hexdigest()[:6]
        copy = folder / f"{draft.name.strip('_')}_{digest}.py"
        if not copy.exists():
            self._copy = copy
            copy.write_text(draft.copy, encoding="utf-8")
        self._notes.append(f"The kernel is a copy, which will not follow edits, because {why}.")
        return {function: f"{copy.name}:{function.copied_as}" for function in functions}

    def _inputs(self, memory: Memory) -> dict[str, Any]:
        first, name = memory.views[0], _name_of(memory)
        dtype = DTYPES[first.dtype].dtype
        shape = first.shape if name == first.name else (-(-memory.size // dtype.itemsize),)
        base = _Line(shape=list(shape), dtype=first.dtype)
        values = np.pad(memory.data, (0, -memory.data.size % dtype.itemsize)).view(dtype)
        if not memory.is_drawn:
            base["value"], self._stored[name] = self._data.name, values.reshape(shape)
        elif distribution := _distribution(values, shape):
            base["value"] = distribution
        if name == first.name:
            return {name: base}
        return {name: base} | {view.name: _strided(name, view, first) for view in memory.views}

    def _outputs(self, case: dict[str, Any]) -> dict[str, Any]:
        """Also takes out of the case's inputs what turns out to be only an output."""
        memories = self._draft.memory
        under = {view.name: _name_of(memory) for memory in memories for view in memory.views}
        whole = [name for name in under if under[name] == name]
        try:
            loaded = load_case(self._path, Document(case | {"prints": ""}))
            found = snapshots(Instance(loaded, loaded.combinations()[0]), under, whole)
        except (CaseError, LaunchError) as error:
            cause = error.message if isinstance(error, CaseError) else error
            raise UnrecordableError(f"its replay on the interpreter fails: {cause}") from None
        if not found:
            raise UnrecordableError("it writes to no array")
        share = self._limit // 2 // len(found)
        outputs = {
            name: self._output(name, each, case["inputs"], share) for name, each in found.items()
        }
        if drawn := [_name_of(m) for m in memories if m.is_drawn and _name_of(m) in case["inputs"]]:
            self._notes.append(
                f"Random, in the real range, to stay within --max-size: {', '.join(drawn)}."
            )
        return outputs

    def _output(self, name: str, snapshot: Snapshot, inputs: dict[str, Any], share: int) -> Any:
        values, written, key = snapshot.values, snapshot.written, f"{name}_after"
        is_partial = written is not None and not written.all()
        is_sampled = values.nbytes + values.size * is_partial > share
        output: dict[str, Any] = {"shape": list(values.shape), "dtype": values.dtype.name}
        if written is not None and not (is_partial and is_sampled):
            del inputs[name]
            self._stored.pop(name, None)
            values = np.where(written, values, np.zeros((), values.dtype))
            if is_partial:
                self._stored[f"{name}_written"] = written
                output["mask"] = f"{self._data.name}:{name}_written"
        tolerance = self._tolerance(values)
        if not is_sampled:
            self._stored[key] = values
            judged = {"tolerance": tolerance} if tolerance else {}
            return {"expect": f"{self._data.name}:{key}", **output, **judged}
        # A step with no factor in common with the size visits every column.
        steps = itertools.count(-(-values.nbytes // share))
        step = next(each for each in steps if math.gcd(each, values.size) == 1)
        self._stored[key] = values.flat[::step]
        inputs[key] = _Line(value=self._data.name, dtype=values.dtype.name)
        self._notes.append(f"To stay within --max-size, one in {step} of {name} is compared.")
        relative, absolute = tolerance.get("rtol", 0), tolerance.get("atol", 0)
        if is_float(values.dtype):
            relative = round(relative + float(ml_dtypes.finfo(values.dtype).eps), 12)
        compared = f"f64({name}.flat[::{step}]), f64({key})"
        return {
            "check": f"np.allclose({compared}, {relative}, {absolute}, equal_nan=True)",
            **output,
        }

    def _tolerance(self, values: Array) -> dict[str, Any]:
        """Room for another order of summing, measured against the output's usual magnitude."""
        if not is_float(values.dtype):
            return {}
        sizes = np.abs(values.flat[:: 1 + values.size // 1_000_003].astype(np.float64))
        sizes = sizes[(sizes > 0) & (sizes < 1e20)]  # larger ones stand for infinity
        usual, rounding = np.quantile(sizes, 0.9) if sizes.size else 0.0, self._draft.rounding
        return _Line(ulp=1, rtol=rounding, atol=float(f"{rounding * usual:.2g}"))

    def _save_arrays(self) -> None:
        # NumPy's files have no name for bfloat16 or fp8.
        arrays = {
            name: each if each.dtype.isbuiltin == 1 else each.view(f"V{each.itemsize}")
            for name, each in self._stored.items()
        }
        # `numpy.savez` would take an array named `file` for its own argument.
        with zipfile.ZipFile(self._data, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, array in arrays.items():
                with archive.open(f"{name}.npy", "w", force_zip64=True) as file:
                    np.save(file, array)


def _reference(function: Function, folder: Path) -> str:
    if function.why_no_import:
        raise UnrecordableError(function.why_no_import)
    try:
        by_name = find_module(function.module, folder.resolve()).samefile(function.file)
    except ValueError:
        by_name = False
    relative = Path(os.path.relpath(function.file, folder.resolve())).as_posix()
    reference = Reference(function.module if by_name else relative, function.name)
    try:
        reference.load(folder)
    except (Exception, SystemExit) as error:
        cause = without_prefixes(f"{type(error).__name__}: {error}").partition("\n")[0]
        raise UnrecordableError(
            f"{reference.source} does not import on its own ({cause})"
        ) from None
    return str(reference)


def _size_of(view: View) -> int:
    distinct = (size for size, stride in zip(view.shape, view.strides, strict=True) if stride)
    return int(math.prod(distinct) * DTYPES[view.dtype].itemsize)


def _name_of(memory: Memory) -> str:
    """That of its view, if it has just one, which is plainly all of it."""
    view, *others = memory.views
    dense = [math.prod(view.shape[axis + 1 :]) for axis in range(len(view.shape))]
    is_plain = view.shape and list(view.strides) == dense and _size_of(view) == memory.size
    return view.name if is_plain and not others else f"{view.name}_memory"


def _strided(base: str, view: View, first: View) -> str:
    more = f", offset={view.offset}" * bool(view.offset)
    more += f", dtype={view.dtype}" * (view.dtype != first.dtype)
    return f"strided({base}, {list(view.shape)}, {list(view.strides)}{more})"


def _distribution(sample: Array, shape: tuple[int, ...]) -> str | None:
    """An expression for values like these. None where a case's plain random ones are."""
    with np.errstate(all="ignore"):
        values = sample.astype(np.float64)
    values = values[np.abs(values) < 1e20]
    if not values.size:
        return None
    low, high, mean, spread = values.min(), values.max(), values.mean(), values.std()
    if not is_float(sample.dtype):
        return f"rng.integers({int(low)}, {int(high) + 1}, {list(shape)}, np.int16)"
    if low == high:
        return repr(float(low))
    if low >= 0 or high <= 0:
        return f"rng.uniform({low:.3g}, {high:.3g}, {list(shape)})"
    is_standard = abs(mean) < 0.1 and 0.8 < spread < 1.25
    return None if is_standard else f"rng.normal({mean:.3g}, {spread:.3g}, {list(shape)})"
