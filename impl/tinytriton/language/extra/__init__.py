"""Functions beyond the core language."""

from tinytriton.language.extra import cuda, libdevice

__all__ = ["cuda", "libdevice"]
