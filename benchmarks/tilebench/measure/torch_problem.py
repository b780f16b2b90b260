"""A workload as PyTorch tensors: inputs are drawn, and outputs judged, on the device."""

from __future__ import annotations

import inspect
import re
import runpy
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any

import numpy as np

from tilebench.measure.placeholders import host_arrays, sketch, undrawn
from tilebench.measure.problem import BUFFER_STEP, Problem
from tilebench.workloads import Workload
from tilespec.expressions import BUILT_IN
from tilespec.instances import Allowance

CHUNK = 1 << 25  # elements compared at a time, to bound the temporaries
FILL_BYTE = 0xA5
_FUNCTION = re.compile(r"(.+\.py)\s*::?\s*(\w+)")


class TorchProblem(Problem):
    def __init__(self, workload: Workload, backend: str, torch: Any, where: str) -> None:
        super().__init__(workload, backend, sketch(workload))
        self.torch, self._where = torch, where
        self.torch.manual_seed(zlib.crc32(workload.name.encode()))
        self.tensors = self._make_tensors()
        updated = [name for name in self.spec.outputs if name in self.spec.inputs]
        self._initial = {name: self.tensors[name].clone() for name in updated}

    def _make_tensors(self) -> dict[str, Any]:
        """One device buffer for each host buffer, so that views keep their strides and overlaps."""
        arrays = host_arrays(self.instance)
        outputs = [name for name in self.spec.outputs if name not in self.spec.inputs]
        buffers: list[tuple[Any, Any]] = []  # a host array, and its bytes on the device
        for name in undrawn(self.instance):
            buffers.append((arrays[name], self._draw(arrays[name])))
        for name in outputs:
            buffers.append((arrays[name], self._bytes(arrays[name].nbytes)))
        tensors = {}
        for name, array in arrays.items():
            owners = (pair for pair in buffers if np.may_share_memory(pair[0], array))
            if (owner := next(owners, None)) is None:
                whole = array.base if isinstance(array.base, np.ndarray) else array
                buffers.append(owner := (whole, self._upload(whole)))
            start = array.ctypes.data - owner[0].ctypes.data if array.size else 0
            typed = owner[1].view(self._dtype(array))
            strides = [stride // array.itemsize for stride in array.strides]
            tensors[name] = typed.as_strided(array.shape, strides, start // array.itemsize)
        return tensors

    def _dtype(self, array: Any) -> Any:
        return getattr(self.torch, array.dtype.name)

    def _bytes(self, count: int) -> Any:
        return self.torch.empty(count, dtype=self.torch.uint8, device=self._where)

    def _draw(self, array: Any) -> Any:
        dtype, where = self._dtype(array), self._where
        if dtype.is_floating_point:
            values = self.torch.randn(array.size, device=where)
        else:
            low, high = {"i": (-8, 8), "u": (0, 8), "b": (0, 1)}[array.dtype.kind]
            values = self.torch.randint(low, high + 1, (array.size,), device=where)
        return values.to(dtype).view(self.torch.uint8)

    def _upload(self, array: Any) -> Any:
        raw = self.torch.from_numpy(array.ravel("K").view(np.uint8))
        return self._bytes(array.nbytes).copy_(raw)

    def _upload_values(self, array: Any) -> Any:
        return self._upload(np.array(array, order="C")).view(self._dtype(array)).view(array.shape)

    def reset(self) -> None:
        for name, initial in self._initial.items():
            self.tensors[name].copy_(initial)

    def poison(self) -> None:
        for name in self.spec.outputs:
            if name not in self._initial:
                tensor = self.tensors[name]  # all ones is a NaN in every float format
                fill = 0xFF if tensor.is_floating_point() else FILL_BYTE
                tensor.view(-1).view(self.torch.uint8).fill_(fill)
        self.reset()

    def baseline(self) -> Callable[[], Any]:
        return self._function("baseline")

    def copies(self, name: str, count: int) -> list[Any]:
        tensor = self.tensors[name]
        step = BUFFER_STEP // tensor.element_size()
        size = tensor.untyped_storage().nbytes() // tensor.element_size()
        memory = tensor.new_zeros(size + step * count)
        return [memory.as_strided(tensor.shape, tensor.stride(), step * i) for i in range(count)]

    @contextmanager
    def _full_precision(self) -> Iterator[None]:
        self.torch.backends.cuda.matmul.allow_tf32 = False
        try:
            yield
        finally:
            self.torch.backends.cuda.matmul.allow_tf32 = True

    def _function(self, key: str) -> Callable[[], Any]:
        """An expression, or `file.py:name` for a function whose parameters are the case's names."""
        text = str(getattr(self.benchmark, key)).strip()
        names = {**BUILT_IN, "torch": self.torch, **self.instance.names, **self.tensors}
        with self.instance.case.blaming(names, "benchmark", key):
            if not (reference := _FUNCTION.fullmatch(text)):
                function: Callable[[], Any] = eval(f"lambda: ({text}\n)", names)
                return function
            called = runpy.run_path(str(self.workload.path.parent / reference[1]))[reference[2]]
            wanted = inspect.signature(called).parameters
            return partial(called, **{name: names[name] for name in wanted if name in names})

    @cached_property
    def expected(self) -> dict[str, Any]:
        key = "reference" if self.benchmark.reference else "baseline"
        if getattr(self.benchmark, key) is None:
            on_host = self.instance.expectations.items()
            return {n: self._upload_values(e.expect) for n, e in on_host if e.expect is not None}
        self.reset()
        with self._full_precision(), self.instance.case.blaming({}, "benchmark", key):
            values = self._function(key)()
            if not isinstance(values, Mapping):
                listed = values if isinstance(values, tuple | list) else [values]
                values = dict(zip(self.spec.outputs, listed, strict=True))
            return {
                name: values[name].to(tensor.dtype, copy=True).broadcast_to(tensor.shape)
                for name, tensor in self.tensors.items()
                if name in self.spec.outputs
            }

    def _mismatch(self, name: str) -> str:
        output, actual = self.spec.outputs[name], self.tensors[name]
        if name not in self.expected:
            shape, dtype = self.instance.output_layout(name)
            raw = actual.contiguous().view(-1).view(self.torch.uint8).cpu().numpy()
            return self._failed_check(name, raw.view(dtype).reshape(shape))
        terms = self._terms(name)
        if output.mask is not None:
            mask = np.asarray(self.instance.evaluate(output.mask, "outputs", name, "mask"), bool)
            terms["mask"] = self._upload_values(mask).broadcast_to(actual.shape)
        return compare(self.torch, name, actual, self.expected[name], terms)

    def _terms(self, name: str) -> dict[str, Any]:
        allowance, shape = self._allowance(name) or Allowance(), self.tensors[name].shape
        return {
            key: self._upload_values(term).broadcast_to(shape) if np.ndim(term) else float(term)
            for key, term in vars(allowance).items()
        }


def compare(torch: Any, name: str, actual: Any, expected: Any, terms: Mapping[str, Any]) -> str:
    """The case format's comparison, on the device. The sign of zero is not compared."""
    flat = {k: v.reshape(-1) if torch.is_tensor(v) else v for k, v in terms.items()}
    got_all, wanted_all = actual.reshape(-1), expected.reshape(-1)
    count, first = 0, ""
    for start in range(0, got_all.numel(), CHUNK):
        part = slice(start, start + CHUNK)
        chunk = {k: v[part] if torch.is_tensor(v) else v for k, v in flat.items()}
        wrong = _wrong_elements(torch, got_all[part], wanted_all[part], chunk)
        if found := int(wrong.sum()):
            at = start + int(wrong.to(torch.uint8).argmax())
            index = [int(i) for i in np.unravel_index(at, tuple(actual.shape))]
            got, wanted = float(got_all[at].double()), float(wanted_all[at].double())
            first = first or f"{name}{index} is {got:.6g}, not {wanted:.6g}"
            count += found
    return f"{count} of {got_all.numel()} elements differ: {first}" if count else ""


def _wrong_elements(torch: Any, actual: Any, expected: Any, terms: Mapping[str, Any]) -> Any:
    is_float = actual.is_floating_point()
    wide = torch.float32 if is_float and actual.element_size() <= 4 else torch.float64
    got, wanted = (x.to(wide if is_float else torch.int64) for x in (actual, expected))
    size = wanted.abs().to(wide)
    allowed = terms["atol"] + terms["rtol"] * size
    if torch.is_tensor(terms["ulp"]) or terms["ulp"]:
        spacing = 1
        if is_float:
            info = torch.finfo(actual.dtype)
            size = size.clamp(min=info.smallest_normal)
            spacing = size / torch.frexp(size).mantissa * (info.eps / 2)
        allowed = allowed + terms["ulp"] * spacing
    close = ((got - wanted).abs() <= allowed) & wanted.isfinite()
    wrong = ~(close | (got == wanted) | (got.isnan() & wanted.isnan()))
    return wrong & terms["mask"] if "mask" in terms else wrong
