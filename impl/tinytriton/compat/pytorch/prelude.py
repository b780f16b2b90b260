"""What Inductor's generated kernels import when they are ours to compile."""

from tinytriton.compat.pytorch.foreign import helpers
from tinytriton.language import math as tl_math
from tinytriton.language.extra import libdevice

__all__ = ["libdevice", "tl_math", "triton_helpers"]

triton_helpers = helpers()
