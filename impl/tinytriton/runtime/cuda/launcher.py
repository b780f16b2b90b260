"""Packs a kernel's parameters and hands them to the driver, with little work per launch."""

from __future__ import annotations

import ctypes
import functools
import operator
import struct
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from tinytriton.ir.tensor_maps import UnqualifiedError
from tinytriton.runtime import events
from tinytriton.runtime.cuda.device import Device, Function, api
from tinytriton.runtime.cuda.tensor_maps import MAP_BYTES, tensor_maps
from tinytriton.runtime.errors import CudaError, launch_error
from tinytriton.runtime.packing import Plan, Start, struct_code
from tinytriton.runtime.preconditions import GRID_LIMITS, Pairs, check_launch
from tinytriton.targets import Feature

if TYPE_CHECKING:
    from tinytriton.runtime.compiled import CompiledKernel

_REMEMBERED = 1024


class Style(NamedTuple):
    """How a launcher is called."""

    gaps: tuple[int, ...] = ()  # the positions of values that are None, and so no parameter
    dependent: bool = False  # may start before the kernel ahead of it ends
    cooperative: bool = False
    overlaps: Pairs = ()  # the parameters whose arrays share memory


def get_launcher(kernel: CompiledKernel, device: Device, style: Style) -> Launcher:
    key = device.ordinal, style
    if key not in kernel.launchers:
        kernel.prepare("cuda")
        kernel.launchers[key] = Launcher(kernel, device, style)
    return kernel.launchers[key]  # type: ignore[no-any-return]


class Launcher:
    """`start(x, y, z, stream, *values)` launches, and returns the variant that it launched."""

    def __init__(self, kernel: CompiledKernel, device: Device, style: Style) -> None:
        self.kernel, self._device, self._style = kernel, device, style
        binary = kernel.binary
        loaded = [each.function for each in [*kernel.launchers.values()] if each._device is device]
        load = functools.partial(Function, binary, device)
        self.function: Function = loaded[0] if loaded else events.hooks.load(kernel, load)
        if self.function.threads > self.function.max_threads:
            message = (
                f"{self.function.threads} threads of {self.function.registers} registers each "
                f"do not fit in one block of {device.name}"
            )
            raise launch_error(message, "launch.resources", "use fewer warps", "resource")
        self._specs, self._persistent = binary.launch.tensor_maps, binary.launch.persistent
        self._is_planned = binary.launch.has_checks or bool(style.overlaps)
        types: list[str | None] = list(binary.parameters[: -3 if self._persistent else None])
        for gap in style.gaps:
            types.insert(gap, None)
        self._positions = [at for at, name in enumerate(types) if name]
        integers = [at for at, name in enumerate(types) if name and name[0] in "iu"]
        self._integers: Callable[[Any], Any] = operator.itemgetter(*integers) if integers else len
        if style.overlaps:
            pairs = tuple((self._positions[i], self._positions[j]) for i, j in style.overlaps)
            self._integers = functools.partial(_with_distances, self._integers, pairs)
        codes = [name and struct_code(name) for name in types]
        codes += ["i"] * 3 * self._persistent + [f"{MAP_BYTES}s"] * len(self._specs)
        self._submit = self._make_submit(codes)
        self._plans: dict[Any, Plan] = {}
        self.start: Start = self._start if self._is_planned else self._submit

    def plan(self, sizes: Sequence[int], values: Sequence[Any]) -> Plan:
        x, y, z = map(operator.index, sizes)
        grid = x, y, z
        key = x, y, z, self._integers(values)
        if plan := self._plans.get(key):
            return plan
        if not all(0 < size <= limit for size, limit in zip(grid, GRID_LIMITS, strict=True)):
            raise ValueError(f"{grid} is no grid")  # the general path explains
        numbers = [values[at] for at in self._positions]
        try:
            launch, overlaps = self.kernel.binary.launch, self._style.overlaps
            shapes = check_launch(self.kernel, launch, numbers, grid, overlaps)
        except UnqualifiedError as refusal:
            plan = self._fallback(refusal).plan(grid, values)
        else:
            maps = [
                tensor_maps(self._device, self._positions[spec.array.parameter], spec, shape)
                for spec, shape in zip(self._specs, shapes, strict=True)
            ]
            plan = Plan(self, self._submit, grid, (), maps)
            if self._persistent:
                blocks = min(x * y * z, self.function.resident_blocks)
                plan = plan._replace(blocks=(blocks, 1, 1), grid=grid)
        if len(self._plans) >= _REMEMBERED:
            self._plans.clear()
        self._plans[key] = plan
        return plan

    def _start(self, x: int, y: int, z: int, stream: int, *values: Any) -> CompiledKernel:
        plan = self._plans.get((x, y, z, self._integers(values))) or self.plan((x, y, z), values)
        launcher: Launcher = plan.launcher
        _, submit, blocks, grid, maps = plan
        try:
            encoded = [each[values[each.position]] for each in maps] if maps else ()
        except UnqualifiedError as refusal:
            return launcher._fallback(refusal).start(x, y, z, stream, *values)
        return submit(*blocks, stream, *values, *grid, *encoded)

    def _fallback(self, refusal: UnqualifiedError) -> Launcher:
        if refusal.optimisation == "tma" and "tma" in self.kernel.options.disabled:
            refusal = UnqualifiedError("tma-store", str(refusal))
        return get_launcher(self.kernel.without(refusal), self._device, self._style)

    def _make_submit(self, codes: list[str | None]) -> Start:
        # "?" packs any object, so it takes the Nones. The driver gets no pointer to those.
        packed = [code or "?" for code in codes]
        layout = struct.Struct("".join(packed))
        offsets = [
            struct.calcsize("".join(packed[: at + 1])) - struct.calcsize(code)
            for at, code in enumerate(codes)
            if code
        ]

        def new_buffer() -> tuple[Any, int, Any]:
            data = (ctypes.c_uint64 * (layout.size // 8 + 1))()
            addresses = [ctypes.addressof(data) + offset for offset in offsets]
            table = (ctypes.c_void_p * (len(offsets) + 1))(*addresses)
            return memoryview(data).cast("B"), ctypes.addressof(table), table

        # The driver copies the parameters before it returns, but other threads run meanwhile.
        free: list[tuple[Any, int, Any]] = []
        pack, kernel, device = layout.pack_into, self.kernel, self._device
        handle, threads, shared = self.function.handle, self.function.threads, self.function.shared
        launch = api().cuLaunchKernel
        # Code that cannot wait for the kernel ahead of it must not start early.
        starts_early = self._style.dependent and kernel.options.target.has(Feature.DEPENDENT_LAUNCH)
        if self._style.cooperative or starts_early:
            launch = functools.partial(_launch_with_attributes, self._style)

        def submit(x: int, y: int, z: int, stream: int, *values: Any) -> CompiledKernel:
            try:
                buffer = free.pop()
            except IndexError:
                buffer = new_buffer()
            pack(buffer[0], 0, *values)
            if launch(handle, x, y, z, threads, 1, 1, shared, stream, buffer[1], 0)[0]:
                with device.current():  # the thread may have been on another GPU, or on none
                    (status,) = launch(handle, x, y, z, threads, 1, 1, shared, stream, buffer[1], 0)
                if status:
                    raise CudaError(f"launching {kernel.name} failed: {status.name}", status.name)
            free.append(buffer)
            return kernel

        return submit


def _with_distances(integers: Callable[[Any], Any], pairs: Pairs, values: Sequence[Any]) -> Any:
    return integers(values), *[values[j] - values[i] for i, j in pairs]


def _launch_with_attributes(style: Style, handle: Any, *arguments: int) -> Any:
    """Takes what cuLaunchKernel does."""
    driver = api()
    config, attribute = driver.CUlaunchConfig(), driver.CUlaunchAttribute()
    config.gridDimX, config.gridDimY, config.gridDimZ = arguments[:3]
    config.blockDimX, config.blockDimY, config.blockDimZ = arguments[3:6]
    config.sharedMemBytes, config.hStream = arguments[6], driver.CUstream(arguments[7])
    names = driver.CUlaunchAttributeID
    if style.cooperative:
        attribute.id = names.CU_LAUNCH_ATTRIBUTE_COOPERATIVE
        attribute.value.cooperative = 1
    else:
        attribute.id = names.CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION
        attribute.value.programmaticStreamSerializationAllowed = 1
    config.attrs, config.numAttrs = [attribute], 1
    return driver.cuLaunchKernelEx(config, handle, arguments[8], 0)
