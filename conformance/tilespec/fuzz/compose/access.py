"""Loads and stores, through pointers, block pointers and descriptors."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from tilespec.fuzz.compose.arrays import View
from tilespec.fuzz.compose.draft import Axis, Draft, Tile, part, spread
from tilespec.fuzz.compose.scalars import scalar

_CACHE_HINTS = {"": 12, ', eviction_policy="evict_last"': 1, ', cache_modifier=".cg"': 1}


@part
def read(draft: Draft, view: View) -> str:
    """An expression for the view's tile."""
    match _style(draft, view):
        case "descriptor":
            has_planes = bool(view.planes) and view.planes[0][0].count > 1 and draft.chance(0.4)
            descriptor, corner = _descriptor(draft, view, has_planes)
            sides = [axis.size for axis in view.axes][:: -1 if _is_by_columns(view) else 1]
            squeezed = f".reshape({sides})" * has_planes
            return f"{descriptor}.load({corner}){squeezed}" + ".T" * _is_by_columns(view)
        case "block":
            checked = _boundary_check(view)
            padding = ', padding_option="zero"' * bool(checked)
            return f"tl.load({_block_pointer(draft, view, may_pause=True)}{checked}{padding})"
    mask, zero = _mask(view), "0" if "int" in view.dtype else "0.0"
    other = f", other={draft.pick({zero: 15 / draft.oddity, zero.replace('0', '1', 1): 1})}" * bool(
        mask
    )
    pointers = _pointers(draft, view, may_pause=True)
    return f"tl.load({pointers}{mask}{other}{draft.pick(_CACHE_HINTS)})"


@part
def write(draft: Draft, view: View, tile: Tile, adding: bool = False) -> None:
    style = _style(draft, view)
    if style == "descriptor":
        descriptor, corner = _descriptor(draft, view)
        method = "atomic_add" if adding else "store"
        draft.emit(f"{descriptor}.{method}({corner}, {tile}{'.T' * _is_by_columns(view)})")
    elif adding:
        order = draft.pick([', sem="relaxed"', ""])
        draft.emit(f"tl.atomic_add({_pointers(draft, view)}, {tile}{_mask(view)}{order})")
    elif style == "block":
        draft.emit(f"tl.store({_block_pointer(draft, view)}, {tile}{_boundary_check(view)})")
    else:
        draft.emit(f"tl.store({_pointers(draft, view)}, {tile}{_mask(view)})")


def _style(draft: Draft, view: View) -> str:
    is_box = all(axis.start for axis in view.axes)
    has_map = is_box and view.aligned and view.axes[view.contiguous].size >= 16
    weights = {"pointer": 1, "block": is_box, "descriptor": has_map}
    return draft.pick({key: w * (12 if key == draft.style else 1) for key, w in weights.items()})


def _is_by_columns(view: View) -> bool:
    return view.contiguous != len(view.axes) - 1


def _list(items: Iterable[object]) -> str:
    return f"[{', '.join(map(str, items))}]"


def _times(term: str, stride: str) -> str:
    return term if stride == "1" else f"{term} * {stride}"


def _base(view: View, still: Axis | None = None) -> str:
    """With `still`, as in the first iteration of that loop."""
    planes = [(at, by) for at, by in view.planes if not (still and at == still.coordinate)]
    return " + ".join([view.pointer, *(_times(at.text, by) for at, by in planes if at.text != "0")])


def _stepping_loop(draft: Draft, view: View) -> Axis | None:
    """The innermost loop, if the address is to be set up before it and advanced by it."""
    if not draft.loops or not draft.blocks[(loop := draft.loops[-1]).level].forward:
        return None
    is_plain = all(axis == loop or axis.level < loop.level for axis in view.axes)
    moves = loop in view.axes or any(at == loop.coordinate for at, _ in view.planes)
    return loop if is_plain and moves and draft.chance(0.4) else None


def _pace(draft: Draft, loop: Axis, may_pause: bool) -> str:
    """A factor for a step, so that in some kernels only some iterations take it."""
    if not (may_pause and draft.chance(0.12)):
        return ""
    with draft.outside(loop.level):
        return f" * {scalar(draft, 1)}"


def _pointers(draft: Draft, view: View, may_pause: bool = False) -> str:
    loop, rank = _stepping_loop(draft, view), len(view.axes)
    terms = [_base(view, loop)]
    for position, (axis, stride) in enumerate(zip(view.axes, view.strides, strict=True)):
        index = f"tl.arange(0, {axis.size})" if axis == loop else axis.index
        wide = ".to(tl.int64)" * (stride != "1" and draft.chance(0.08))
        terms.append(_times(spread(index + wide, position, rank), stride))
    if not loop:
        return _hinted(draft, view, draft.let("p", " + ".join(terms)))
    with draft.outside(loop.level - 1):
        pointers = draft.let("p", " + ".join(terms))
    steps = [by for at, by in view.planes if at == loop.coordinate]
    if loop in view.axes:
        steps.append(_times(str(loop.size), view.strides[view.axes.index(loop)]))
    step = f"({' + '.join(steps)}){_pace(draft, loop, may_pause)}"
    draft.blocks[loop.level].last.append(f"{pointers} += {step}")
    return _hinted(draft, view, pointers)


def _hinted(draft: Draft, view: View, pointers: str) -> str:
    """Promises alignment where that is true, or where the mask keeps Triton from acting on it."""
    axis = view.axes[view.contiguous]
    if axis.start is None or axis.size < 16:
        return pointers
    # Triton knows every divisor of a literal, but only 16 of an argument.
    is_harmless = axis.bound and axis.extent % (2 if axis.bound.isdigit() else 16)
    if not draft.chance(0.1 if view.aligned else 0.4 * bool(is_harmless)):
        return pointers
    draft.has_false_hint |= not view.aligned
    across = draft.pick([1, 16])
    values = [16 if position == view.contiguous else across for position in range(len(view.axes))]
    hint = f"tl.multiple_of({pointers}, {values})"
    if draft.chance(0.4):
        draft.emit(hint)
        return pointers
    return hint


def _mask(view: View) -> str:
    rank = len(view.axes)
    tests = [spread(axis.mask, i, rank) for i, axis in enumerate(view.axes) if axis.mask]
    return f", mask={' & '.join(tests)}" * bool(tests)


def _boundary_check(view: View) -> str:
    checked = tuple(position for position, axis in enumerate(view.axes) if axis.bound)
    return f", boundary_check={checked}" * bool(checked)


def _block_pointer(draft: Draft, view: View, may_pause: bool = False) -> str:
    loop = _stepping_loop(draft, view)
    loop = loop if loop in view.axes else None
    order = sorted(range(len(view.axes)), key=lambda position: position != view.contiguous)
    parts = (
        _list(axis.bound or axis.extent for axis in view.axes),
        _list(view.strides),
        _list(0 if axis == loop else axis.start for axis in view.axes),
        _list(axis.size for axis in view.axes),
        _list(order),
    )
    with draft.outside(loop.level - 1 if loop else draft.level):
        pointer = draft.let("p", f"tl.make_block_ptr({_base(view)}, {', '.join(parts)})")
    if loop:
        pace = _pace(draft, loop, may_pause)
        step = _list(f"{axis.size}{pace}" if axis == loop else 0 for axis in view.axes)
        draft.blocks[loop.level].last.append(f"{pointer} = tl.advance({pointer}, {step})")
    return pointer


def _descriptor(draft: Draft, view: View, has_planes: bool = False) -> tuple[str, str]:
    """A descriptor, and the corner of the tile. Its last axis is the contiguous one."""
    direction = -1 if _is_by_columns(view) else 1
    axes, strides = view.axes[::direction], view.strides[::direction]
    if has_planes:  # the first is an axis of its own, along which a block is 1 thick
        (place, stride), *others = view.planes
        axes, strides = (Axis(1, place.count, "", place.text), *axes), (stride, *strides)
        view = replace(view, planes=tuple(others))
    shape, block = _list(a.bound or a.extent for a in axes), _list(a.size for a in axes)
    levels = [at.level for at, _ in view.planes] + [a.level for a in axes if not a.coordinate]
    with draft.outside(max(levels, default=0)):
        made = f"tl.make_tensor_descriptor({_base(view)}, {shape}, {_list(strides)}, {block})"
        return draft.let("d", made), _list(axis.start for axis in axes)
