"""What `choice.py` adds to `torch._inductor.config`. PyTorch makes options of a module."""

use_tinytriton = False
