"""Decides when, and on which warps, a kernel's loads and dots run."""

from tinytriton.compat.old_paths import serve_attributes

serve_attributes(__name__)
