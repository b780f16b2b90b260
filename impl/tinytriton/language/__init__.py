"""The kernel language, usually imported as `tl`. `public.py` lists its names."""

from tinytriton.language import core, extra, math, methods, public, random, standard, target_info
from tinytriton.language.public import *  # noqa: F403

methods.install()

__all__ = ["core", "extra", "math", "random", "standard", "target_info"]
__all__ += public.__all__
