"""What libraries ask of Triton's backend for NVIDIA's GPUs."""

from tinytriton.compat.old_paths import serve_attributes

serve_attributes(__name__)
