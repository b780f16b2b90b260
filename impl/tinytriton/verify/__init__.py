"""Compares launches with the same kernel compiled with every optimisation off."""
