"""What `choice.py` adds to `torch._inductor.config`. PyTorch makes options from a module's source."""

use_tinytriton = False
