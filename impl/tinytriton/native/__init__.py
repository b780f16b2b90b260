"""Turns optimised tile IR into vector code for the host's CPU."""
