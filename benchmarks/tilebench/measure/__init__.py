"""Taking measurements: what runs in the worker processes, and what drives them."""
