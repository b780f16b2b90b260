"""Chooses the launches to verify."""

from __future__ import annotations

from typing import TYPE_CHECKING

from tinytriton.settings import SettingsError

if TYPE_CHECKING:
    from tinytriton.runtime.compiled import CompiledKernel
    from tinytriton.runtime.launch import Call, Grid


def run_and_verify(call: Call, grid: Grid) -> CompiledKernel:
    raise SettingsError("this version cannot verify launches")
