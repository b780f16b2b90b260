"""A GPU as libraries ask about it."""

from __future__ import annotations

from dataclasses import dataclass

__all__ = ["GPUTarget"]


@dataclass(frozen=True)
class GPUTarget:
    backend: str
    arch: int | str
    warp_size: int
