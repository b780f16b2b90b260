"""Runs thread IR on a model of a GPU that is strict where hardware is lucky."""
