"""Shows what the compiler did with each kernel that a program launches."""

from tinytriton.explain.page import as_html
from tinytriton.explain.recording import record
from tinytriton.explain.text import as_text

__all__ = ["as_html", "as_text", "record"]
