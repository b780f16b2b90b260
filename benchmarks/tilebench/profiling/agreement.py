"""Whether two runs of a script got the same from a kernel, judged on a sample of its arrays."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

SAMPLE_SIZE = 1 << 14
TOLERANCE = 0.02  # bfloat16 results that are summed in another order differ by about 0.005
MAGNIFICATION = 10  # the most that a kernel is taken to enlarge a difference in its inputs
Values = NDArray[np.float64]


class Sample(NamedTuple):
    shape: tuple[int, ...]
    before: Values
    after: Values


Samples = dict[str, Sample]  # of one launch, by argument


class Distance(NamedTuple):
    value: float
    argument: str


def arrays_in(name: str, value: Any) -> Iterator[tuple[str, Any]]:
    torch: Any = sys.modules.get("torch")
    if isinstance(value, np.ndarray) or (torch and torch.is_tensor(value)):
        yield name, value
    elif isinstance(value, tuple):
        for index, item in enumerate(value):
            yield from arrays_in(f"{name}[{index}]", item)
    elif hasattr(value, "base"):  # a descriptor, or a tensor that is read as another type
        yield from arrays_in(name, value.base)


def read(array: Any) -> Values:
    """The same elements of any array of this shape."""
    size = int(np.prod(array.shape))
    places = np.arange(min(size, SAMPLE_SIZE))
    if size > SAMPLE_SIZE:
        places = np.random.default_rng(0).integers(size, size=SAMPLE_SIZE)
    if isinstance(array, np.ndarray):
        with np.errstate(invalid="ignore"):
            return array.flat[places].astype(np.float64)
    torch: Any = sys.modules["torch"]
    bits = array.detach().view(getattr(torch, f"int{8 * array.element_size()}"))  # `take` lacks fp8
    taken = bits.take(torch.from_numpy(places).to(array.device)).cpu()
    is_packed = str(array.dtype).endswith("_x2")
    values: Values = (taken if is_packed else taken.view(array.dtype)).double().numpy()
    return values


def compare(ours: Sequence[Samples], theirs: Sequence[Samples]) -> tuple[Distance | None, str]:
    """The largest distance between results, or else why there is none.

    A launch is not blamed for a difference that its inputs can explain.
    """
    found, doubt = [], "no write was seen"
    for one, other in zip(ours, theirs, strict=False):
        inputs, outputs = _distances(one, other)
        given, result = (max(each, default=Distance(0, "")) for each in (inputs, outputs))
        if TOLERANCE < result.value <= MAGNIFICATION * given.value:
            doubt = f"its input `{given.argument}` differs"
        else:
            found += outputs
    return (max(found), "") if found else (None, doubt)


def _distances(
    ours: Mapping[str, Sample], theirs: Mapping[str, Sample]
) -> tuple[list[Distance], list[Distance]]:
    """Of an output only the elements that either run changed: the rest may never have been set."""
    inputs, outputs = [], []
    for name, one in ours.items():
        other = theirs.get(name)
        if other and other.shape == one.shape:  # a buffer's size may follow the autotuner's choice
            written = ~(_same(one.before, one.after) & _same(other.before, other.after))
            if written.any():
                outputs.append(Distance(_distance(one.after[written], other.after[written]), name))
            else:
                inputs.append(Distance(_distance(one.after, other.after), name))
    return inputs, outputs


def _same(a: Values, b: Values) -> NDArray[np.bool_]:
    same: NDArray[np.bool_] = (a == b) | (np.isnan(a) & np.isnan(b))
    return same


def _distance(a: Values, b: Values) -> float:
    """The norm of the difference, over the larger of the two norms."""
    finite = np.isfinite(a) & np.isfinite(b)
    if not _same(a, b)[~finite].all():
        return np.inf
    a, b = a[finite], b[finite]
    if not (largest := np.abs([a, b]).max(initial=0)):
        return 0.0
    a, b = a / largest, b / largest
    return float(np.linalg.norm(a - b) / max(np.linalg.norm(a), np.linalg.norm(b)))
