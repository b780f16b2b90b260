"""A workload on the device: its arrays, its right answer and its library call."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any

import numpy as np

from tilebench.measure.contenders import Variant
from tilebench.measure.device import Job
from tilebench.measure.launches import Launched
from tilebench.measure.sources import digest
from tilebench.workloads import Workload
from tilespec import Instance
from tilespec.instances import Allowance

BUFFER_STEP = 256  # bytes from one of an array's copies to the next


class Problem(ABC):
    tensors: dict[str, Any]  # every array of the launch, on the device

    def __init__(self, workload: Workload, backend: str, instance: Instance) -> None:
        self.workload, self.backend, self.instance = workload, backend, instance
        self.spec = instance.case.spec
        assert self.spec.benchmark is not None
        self.benchmark = self.spec.benchmark

    @property
    @abstractmethod
    def expected(self) -> dict[str, Any]:
        """Each output's right value, in its own dtype. One that `check` judges has none."""

    @abstractmethod
    def reset(self) -> None:
        """Undo the updates in place."""

    @abstractmethod
    def poison(self) -> None:
        """Also fill the other outputs with values that are wrong."""

    @abstractmethod
    def copies(self, name: str, count: int) -> list[Any]:
        """Arrays of that one's layout, each at an address of its own. They overlap."""

    @abstractmethod
    def baseline(self) -> Callable[[], Any]: ...

    @abstractmethod
    def _mismatch(self, name: str) -> str: ...

    @property
    def judged(self) -> list[str]:
        return [*self.spec.outputs]

    def mismatch(self) -> str:
        """How the outputs are wrong, or "" if they are right."""
        return "; ".join(filter(None, map(self._mismatch, self.judged)))

    def baseline_digest(self) -> str:
        """While it stays the same, the library call can stand still for an edited kernel."""
        return digest(
            self.benchmark.baseline, self.spec.model_dump(include={"inputs", "gradients"})
        )

    def facts(self) -> dict[str, Any]:
        """What the rates and the roofline need."""
        work = {key: getattr(self.benchmark, key) or 0 for key in ("bytes", "flops")}
        arrays = [value for value in self.instance.inputs.values() if isinstance(value, np.ndarray)]
        return {
            **{k: float(self.instance.evaluate(v, "benchmark", k)) for k, v in work.items()},
            "operand_bits": 8 * max(arrays, key=np.size).itemsize if arrays else 0,
        }

    def call(self, variant: Variant) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """The grid and the arguments."""
        instance = self._configured(variant.config)
        return instance.grid, variant.arguments(instance, self.tensors)

    def _configured(self, config: str) -> Instance:
        return self.instance.reconfigured(self.workload.configs()[config])

    def job(self, variant: Variant) -> Job:
        if not variant.package:
            return Job(self.library_call(variant.contender), self.reset)
        kernel, (grid, arguments) = variant.kernel(self.workload), self.call(variant)
        hook = self._configured(variant.config).pre_hook

        def launch() -> Any:
            if hook:
                hook(arguments)
            with variant.settings(self.backend):
                return kernel[grid](**arguments)

        return Job(launch, self.reset)

    def library_call(self, contender: str) -> Callable[[], Any]:
        return self.baseline()

    def launch_once(self, variant: Variant) -> list[Launched]:
        """On poisoned outputs, so that `mismatch` can judge it."""
        self.poison()
        compiled = self.job(variant).launch()
        return [Launched(variant.kernel(self.workload), compiled, self.call(variant)[0])]

    def _allowance(self, name: str) -> Allowance | None:
        if tolerance := self.benchmark.tolerance:
            return self.instance.allowance(tolerance, "benchmark", "tolerance")
        if name not in self.spec.outputs:
            own = self.spec.gradients[name.removesuffix(".grad")].tolerance
            if tolerance := own or self.spec.tolerance:
                return self.instance.allowance(tolerance, "gradients")
            name = next(iter(self.spec.outputs))
        if tolerance := self.spec.outputs[name].tolerance:
            return self.instance.allowance(tolerance, "outputs", name, "tolerance")
        return None

    def _failed_check(self, name: str, actual: Any) -> str:
        check, names = self.spec.outputs[name].check, {**self.instance.names, name: actual}
        right = self.instance.evaluate(check, "outputs", name, "check", names=names)
        return "" if np.all(right) else f"{name} fails its `check`"
