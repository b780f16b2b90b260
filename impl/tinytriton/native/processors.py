"""The CPUs that code can be made for."""

from __future__ import annotations

import functools
from typing import NamedTuple


class Processor(NamedTuple):
    """In LLVM's terms."""

    triple: str
    name: str
    features: str  # such as "+avx2,+fma"

    @property
    def is_arm(self) -> bool:
        return self.triple.startswith(("aarch64", "arm64"))

    def has(self, feature: str) -> bool:
        return f"+{feature}" in self.features.split(",")

    @property
    def converts_fp16(self) -> bool:
        """Without that, LLVM would call a library that the process may lack."""
        return self.is_arm or self.has("f16c")

    @property
    def register_bytes(self) -> int:
        return 64 if self.has("avx512f") else 32 if self.has("avx") else 16

    @property
    def registers(self) -> int:
        return 32 if self.is_arm or self.has("avx512f") else 16


_X86, _AVX2 = "x86_64-unknown-linux-gnu", "+avx,+avx2,+fma,+f16c"
_NAMED = {
    "sse4": Processor(_X86, "x86-64-v2", ""),
    "avx2": Processor(_X86, "x86-64-v3", _AVX2),
    "avx512": Processor(_X86, "x86-64-v4", f"{_AVX2},+avx512f,+avx512bw,+avx512dq,+avx512vl"),
    "aarch64": Processor("aarch64-unknown-linux-gnu", "generic", "+neon"),
}


@functools.cache
def processor(name: str) -> Processor:
    """`name` is one of `options.CPUS`."""
    import llvmlite.binding as llvm

    features = llvm.get_host_cpu_features().flatten()
    host = Processor(llvm.get_process_triple(), llvm.get_host_cpu_name(), features)
    if name == "host":
        return host
    named = _NAMED[name]
    return named._replace(triple=host.triple) if named.is_arm == host.is_arm else named


@functools.cache
def runs_here(name: str) -> bool:
    host, other = processor("host"), processor(name)
    needed = [feature[1:] for feature in other.features.split(",") if feature.startswith("+")]
    return host.is_arm == other.is_arm and (host.is_arm or all(map(host.has, needed)))
