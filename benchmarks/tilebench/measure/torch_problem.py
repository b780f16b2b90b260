"""A workload as PyTorch tensors: inputs are drawn, and outputs judged, on the device."""

from __future__ import annotations

import importlib.util
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any

import numpy as np

from tilebench.measure.placeholders import host_arrays, nest, sketch, undrawn, whole_of
from tilebench.measure.problem import BUFFER_STEP, Problem
from tilebench.measure.sources import Source
from tilebench.rows import COMPILED
from tilebench.workloads import Workload
from tilespec.expressions import BUILT_IN
from tilespec.instances import Allowance, by_output
from tilespec.references import parse_reference
from tilespec.tensors import as_torch

CHUNK = 1 << 25  # elements compared at a time, to bound the temporaries
FILL_BYTE = 0xA5


class TorchProblem(Problem):
    def __init__(self, workload: Workload, backend: str, torch: Any, where: str) -> None:
        super().__init__(workload, backend, sketch(workload))
        self.torch, self._where = torch, where
        self.torch.manual_seed(zlib.crc32(workload.name.encode()))
        self.tensors = self._make_tensors()
        updated = [name for name in self.spec.outputs if name in self.instance.inputs]
        self._initial = {name: self.tensors[name].clone() for name in updated}

    def _make_tensors(self) -> dict[str, Any]:
        """One device buffer for each host buffer, so that views keep their strides and overlaps."""
        arrays = host_arrays(self.instance)
        outputs = [n for n in self.spec.outputs if n in arrays and n not in self.instance.inputs]
        buffers: list[tuple[Any, Any]] = []  # a host array, and its bytes on the device
        for name in undrawn(self.instance):
            buffers.append((arrays[name], self._draw(arrays[name])))
        for name in outputs:
            buffers.append((arrays[name], self._bytes(arrays[name].nbytes)))
        tensors = {}
        for name, array in arrays.items():
            owners = (pair for pair in buffers if np.may_share_memory(pair[0], array))
            if (owner := next(owners, None)) is None:
                whole = whole_of(array)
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
            if name in self.tensors and name not in self._initial:
                tensor = self.tensors[name]  # all ones is a NaN in every float format
                fill = 0xFF if tensor.is_floating_point() else FILL_BYTE
                tensor.view(-1).view(self.torch.uint8).fill_(fill)
        self.reset()

    def baseline(self) -> Callable[[], Any]:
        return self._function("baseline")

    def library_call(self, contender: str) -> Callable[[], Any]:
        return self._compiled_baseline if contender == COMPILED else self.baseline()

    @cached_property
    def _compiled_baseline(self) -> Any:
        self.torch.compiler.reset()  # or it would soon give up on yet another function
        return self.torch.compile(self.baseline(), dynamic=False)

    def baseline_digest(self) -> str:
        return Source(self._named_function("baseline"), super().baseline_digest()).digest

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

    def _names(self, config: str | None = None) -> dict[str, Any]:
        """The case's, with its arrays on the device. A host function gets PyTorch's dtypes."""
        instance = self.instance if config is None else self._configured(config)
        tensors = nest(instance, self.tensors)
        others = {name: value for name, value in instance.names.items() if name not in tensors}
        return {
            "device": self._where,
            **(as_torch(others) if self.spec.call else others),
            **tensors,
        }

    def _named_function(self, key: str) -> Any:
        """None for an expression. A Triton kernel in it is a rival, so upstream compiles it."""
        reference = parse_reference(getattr(self.benchmark, key))
        package = "triton" if importlib.util.find_spec("triton") else "tinytriton"
        with self.instance.case.blaming({}, "benchmark", key):
            return reference and reference.load(self.workload.path.parent, package)

    def _function(self, key: str) -> Callable[[], Any]:
        """An expression, or a function whose parameters are the case's names."""
        text = str(getattr(self.benchmark, key)).strip()
        names = {**BUILT_IN, "torch": self.torch, **self._names()}
        if reference := parse_reference(text):
            return partial(reference.apply, self._named_function(key), names)
        with self.instance.case.blaming(names, "benchmark", key):
            function: Callable[[], Any] = eval(f"lambda: ({text}\n)", names)
            return function

    @cached_property
    def expected(self) -> dict[str, Any]:
        if not (self.benchmark.reference or self.benchmark.baseline):
            on_host = self.instance.expectations.items()
            return {n: self._upload_values(e.expect) for n, e in on_host if e.expect is not None}

        def fitted(values: Mapping[str, Any]) -> dict[str, Any]:
            return {
                name: value.to(self.tensors[name].dtype, copy=True).broadcast_to(
                    self.tensors[name].shape
                )
                for name, value in values.items()
            }

        return self._from_reference(fitted)

    def _from_reference(
        self, finish: Callable[[Mapping[str, Any]], dict[str, Any]]
    ) -> dict[str, Any]:
        key = "reference" if self.benchmark.reference else "baseline"
        self.reset()
        with self._full_precision(), self.instance.case.blaming({}, "benchmark", key):
            values = self._function(key)()
            values = tuple(values) if isinstance(values, list) else values
            return finish(by_output(values, [*self.spec.outputs], key))

    def _actual(self, name: str) -> Any:
        return self.tensors[name]

    def _mismatch(self, name: str) -> str:
        output, actual = self.spec.outputs.get(name), self._actual(name)
        if name not in self.expected:
            shape, dtype = self.instance.output_layout(name)
            raw = actual.contiguous().view(-1).view(self.torch.uint8).cpu().numpy()
            return self._failed_check(name, raw.view(dtype).reshape(shape))
        expected = self.expected[name].to(actual.dtype)
        if actual.shape != expected.shape:
            return f"{name} has the shape {[*actual.shape]}, not {[*expected.shape]}"
        terms = self._terms(name, actual.shape)
        if output and output.mask is not None:
            mask = np.asarray(self.instance.evaluate(output.mask, "outputs", name, "mask"), bool)
            terms["mask"] = self._upload_values(mask).broadcast_to(actual.shape)
        return compare(self.torch, name, actual, expected, terms)

    def _terms(self, name: str, shape: Any) -> dict[str, Any]:
        return {
            key: self._upload_values(term).broadcast_to(shape) if np.ndim(term) else float(term)
            for key, term in vars(self._allowance(name) or Allowance()).items()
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
