"""Optimisations of tile IR that leave it tile IR."""
