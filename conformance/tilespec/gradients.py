"""The gradients of a host function, and what they should be."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np

from tilespec.dtypes import Array, cast, is_float
from tilespec.errors import suggest
from tilespec.expressions import seeded_rng
from tilespec.instances import Expectation, Instance
from tilespec.references import parse_reference
from tilespec.tensors import as_numpy, as_torch, has_torch, is_tensor, library_of, seeded


class Gradients:
    """A gradient flows into the first output that is returned, and any with a `grad_NAME` input."""

    def __init__(self, instance: Instance, returned: list[str]) -> None:
        self._instance, self._case = instance, instance.case
        if not (has_torch() and returned):
            needed = "an output that the function returns" if has_torch() else "PyTorch"
            raise self._case.mistake(f"`gradients` needs {needed}", "gradients")
        for name in self._case.spec.gradients:
            value = instance.inputs.get(name)
            if not (isinstance(value, np.ndarray) and is_float(value.dtype)):
                tail = "" if name in instance.inputs else suggest(name, instance.inputs)
                message = f"gradients: `{name}` is not an input that holds floats{tail}"
                raise self._case.mistake(message, "gradients", name)
        self.incoming: dict[str, Array] = {}
        for name in returned:
            if f"grad_{name}" in instance.inputs:
                self.incoming[name] = instance.inputs[f"grad_{name}"]
            elif name == returned[0]:
                rng, shape = (
                    seeded_rng(*instance.seed, name, "grad"),
                    instance.output_layout(name)[0],
                )
                # Sixteenths are exact in every float type of 16 bits or more.
                self.incoming[name] = np.asarray(rng.integers(-32, 33, shape) / 16, np.float32)

    def backward(self, outputs: Mapping[str, Any], leaves: Mapping[str, Any]) -> dict[str, Any]:
        """The gradient of each leaf, or None, under a name such as `x.grad`."""
        import torch

        fed = {n: outputs[n] for n in self.incoming if getattr(outputs[n], "requires_grad", False)}
        incoming = [as_torch(self.incoming[name]).to(fed[name], copy=True) for name in fed]
        found: Any = [None] * len(leaves)
        if fed:
            # A backend's settings hold for one thread.
            with torch.autograd.set_multithreading_enabled(False):
                found = torch.autograd.grad(
                    [*fed.values()], [*leaves.values()], incoming, allow_unused=True
                )
        return {f"{name}.grad": gradient for name, gradient in zip(leaves, found, strict=True)}

    def expectations(self) -> dict[str, Expectation]:
        instance, spec = self._instance, self._case.spec
        known = {n: e.expect for n, e in instance.expectations.items() if e.expect is not None}
        names = known | {f"grad_{n}": value for n, value in self.incoming.items()} | instance.names
        automatic = [name for name, each in spec.gradients.items() if each.expect is None]
        derived = self._differentiate(automatic) if automatic else {}
        found = {}
        for name, gradient in spec.gradients.items():
            keys, like = ("gradients", name), instance.inputs[name]
            with self._case.blaming(names, *keys):
                value = derived.get(f"{name}.grad")
                if gradient.expect is not None:
                    value = instance.evaluate(gradient.expect, *keys, "expect", names=names)
                if value is None:
                    raise ValueError(f"the outputs' `expect` does not depend on `{name}`")
                expect = np.broadcast_to(cast(value, like.dtype), like.shape)
            first = next(iter(spec.outputs.values()))
            tolerance = gradient.tolerance or spec.tolerance or first.tolerance
            allowance = None
            if tolerance is not None:
                allowance = instance.allowance(tolerance, *keys, "tolerance", names=names)
            mask = np.ones(like.shape, bool)
            found[f"{name}.grad"] = Expectation(like.shape, like.dtype, expect, mask, allowance)
        return found

    def _differentiate(self, wanted: list[str]) -> dict[str, Any]:
        instance = self._instance
        outputs: dict[str, Any] = {}
        copies = {n: v.copy("K") for n, v in instance.names.items() if isinstance(v, np.ndarray)}
        names = as_torch(instance.names | copies)
        leaves = {name: names[name].requires_grad_() for name in wanted}
        with self._case.blaming(names, "gradients"):
            for name in self.incoming:
                reference = parse_reference(self._case.spec.outputs[name].expect)
                function: Any = reference and reference.load(self._case.path.parent)
                if name not in outputs and reference and library_of(function) != "numpy":
                    seed = (*instance.seed, "outputs", name, "expect")
                    with seeded(seed, True):
                        outputs |= instance.share(reference.apply(function, names, seed), name)
                if not is_tensor(outputs.get(name)):
                    raise ValueError(
                        f"the `expect` of `{name}` is no PyTorch function, so it cannot be "
                        f"differentiated; give each gradient an `expect`, in terms of grad_{name}"
                    )
            return dict(as_numpy(self.backward(outputs, leaves)))
