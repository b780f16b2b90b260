"""The GPU's clocks, throttling and other users, read through NVML. Nothing is ever set."""

from __future__ import annotations

import contextlib
from dataclasses import dataclass
from typing import Any

# Hardware slowdown, the two thermal slowdowns and the power brake. The ordinary power cap is not
# among them: it comes and goes within a round, and the recorded clock shows it.
SLOWDOWN_REASONS = 0x08 | 0x20 | 0x40 | 0x80
LOWEST_CLOCK = 0.6  # of the maximum; a round below it is throttled whatever the reason


@dataclass(frozen=True)
class Reading:
    clock_mhz: int = 0  # 0 where NVML cannot tell
    throttled: bool = False


class Monitor:
    """Answers with blanks where NVML is missing or refuses: a run does not depend on it."""

    def __init__(self, uuid: str) -> None:
        self._nvml: Any = None
        self.driver, self.max_clock_mhz = "", 0
        with contextlib.suppress(Exception):
            import pynvml

            pynvml.nvmlInit()
            self._handle = pynvml.nvmlDeviceGetHandleByUUID(uuid)
            self._nvml = pynvml
            self.driver = str(pynvml.nvmlSystemGetDriverVersion())
            self.max_clock_mhz = pynvml.nvmlDeviceGetMaxClockInfo(
                self._handle, pynvml.NVML_CLOCK_SM
            )

    def read(self) -> Reading:
        with contextlib.suppress(Exception):
            clock = self._nvml.nvmlDeviceGetClockInfo(self._handle, self._nvml.NVML_CLOCK_SM)
            reasons = self._nvml.nvmlDeviceGetCurrentClocksEventReasons(self._handle)
            slow = clock < LOWEST_CLOCK * self.max_clock_mhz
            return Reading(clock, slow or bool(reasons & SLOWDOWN_REASONS))
        return Reading()


def survey() -> dict[str, dict[str, int]]:
    """Each GPU's compute capability and how many processes use it, by UUID. Opens none of them."""
    found = {}
    with contextlib.suppress(Exception):
        import pynvml

        pynvml.nvmlInit()
        for index in range(pynvml.nvmlDeviceGetCount()):
            handle = pynvml.nvmlDeviceGetHandleByIndex(index)
            major, minor = pynvml.nvmlDeviceGetCudaComputeCapability(handle)
            found[str(pynvml.nvmlDeviceGetUUID(handle))] = facts = {
                "capability": 10 * major + minor
            }
            facts["other_processes"] = len(pynvml.nvmlDeviceGetComputeRunningProcesses(handle))
    return found
