"""The IR that both levels share: typed SSA with structured control flow. Private."""
