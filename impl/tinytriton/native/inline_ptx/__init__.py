"""Translates inline PTX: straight-line code that computes on registers."""

from tinytriton.native.inline_ptx.registers import translate_asm

__all__ = ["translate_asm"]
