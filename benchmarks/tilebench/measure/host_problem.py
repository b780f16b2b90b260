"""A workload that calls a host function. Its time is the device's, for all that the call queues,
and includes the backward pass if the case has `gradients`."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property, partial
from typing import Any

from tilebench.measure.contenders import Variant
from tilebench.measure.device import Job
from tilebench.measure.launches import Launched, watch_ours, watch_upstream
from tilebench.measure.placeholders import nest
from tilebench.measure.torch_problem import TorchProblem
from tilebench.workloads import Workload
from tilespec import load_kernel
from tilespec.host_calls import HostCall, _poisoning_empty_tensors
from tilespec.instances import by_output


def load_with_torch(workload: Workload, backend: str, torch: Any, where: str) -> TorchProblem:
    kind = HostProblem if workload.case().call else TorchProblem
    return kind(workload, backend, torch, where)


class HostProblem(TorchProblem):
    def __init__(self, workload: Workload, backend: str, torch: Any, where: str) -> None:
        super().__init__(workload, backend, torch, where)
        self._host, self._returned = HostCall(self.instance), dict[str, Any]()
        if not self._host.uses_torch:
            raise workload.case().mistake("to be timed, it must take PyTorch tensors", "call")
        for name in self.spec.gradients:
            self.tensors[name] = self.tensors[name].detach().requires_grad_()
        incoming = self._host.gradients.incoming if self._host.gradients else {}
        self._incoming = {name: self._upload_values(array) for name, array in incoming.items()}

    @property
    def judged(self) -> list[str]:
        return [*self.spec.outputs, *(f"{name}.grad" for name in self.spec.gradients)]

    def job(self, variant: Variant) -> Job:
        if not variant.package:
            return super().job(variant)
        case, names = self.workload.case(), self._names(variant.config)
        assert case.call is not None
        function = partial(case.call.apply, load_kernel(case.kernel, variant.package), names)

        def launch() -> None:
            with variant.settings(self.backend):
                self._with_gradients(by_output(function(), self._host.returns, "call"))

        return Job(launch, self.reset)

    def launch_once(self, variant: Variant) -> list[Launched]:
        """Through tilespec's own call, which copies whatever a backward pass might overwrite."""
        instance = self._configured(variant.config)
        host, tensors = HostCall(instance, variant.package), nest(instance, self.tensors)
        with variant.settings(self.backend):
            host(tensors, self._where)  # in which its autotuners choose
        self.poison()
        watching = watch_ours(variant.package) if variant.is_ours else watch_upstream()
        with variant.settings(self.backend), watching as launched, _poisoning_empty_tensors():
            self._returned = host(tensors, self._where)
        return launched

    def baseline(self) -> Callable[[], Any]:
        forward = super().baseline()
        if not self.spec.gradients:
            return forward
        return lambda: self._with_gradients(by_output(forward(), [*self.spec.outputs], "baseline"))

    @cached_property
    def expected(self) -> dict[str, Any]:
        if not (self.benchmark.reference or self.benchmark.baseline):
            on_host = self._host.expectations().items()
            return {n: self._upload_values(e.expect) for n, e in on_host if e.expect is not None}
        values = self._from_reference(self._with_gradients)
        return {name: value.detach().clone() for name, value in values.items()}

    def _with_gradients(self, outputs: Mapping[str, Any]) -> dict[str, Any]:
        if not self.spec.gradients:
            return dict(outputs)
        fed = [outputs[name] for name in self._incoming]
        for name, output in zip(self._incoming, fed, strict=True):
            self._incoming[name] = self._incoming[name].to(output.dtype)
        leaves = [self.tensors[name] for name in self.spec.gradients]
        with self.torch.autograd.set_multithreading_enabled(False):  # settings are per thread
            found = self.torch.autograd.grad(fed, leaves, [*self._incoming.values()])
        names = (f"{name}.grad" for name in self.spec.gradients)
        return {**outputs, **dict(zip(names, found, strict=True))}

    def _actual(self, name: str) -> Any:
        return (self._returned[name] if name in self._returned else self.tensors[name]).detach()
