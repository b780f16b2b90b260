"""Runs inline PTX on the CPU: straight-line code that computes on registers."""

from tinytriton.numerics.ptx.evaluate import evaluate_asm

__all__ = ["evaluate_asm"]
