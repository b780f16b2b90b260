"""A GPU as libraries ask about it."""

from tinytriton.language.target_info import GPUTarget

__all__ = ["GPUTarget"]
