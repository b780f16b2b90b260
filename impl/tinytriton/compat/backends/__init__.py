"""Names that code written for Triton imports from its backends."""

from tinytriton.compat.old_paths import serve_attributes

serve_attributes(__name__)
