"""Loads native code, and runs it on the host's cores."""
