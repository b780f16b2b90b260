"""The same functions as `tl.extra.libdevice`."""

from tinytriton.language.extra.libdevice import __all__, __dir__, __getattr__  # noqa: F401
