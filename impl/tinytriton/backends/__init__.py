"""Names that code written for Triton imports from its backends."""
