"""Measuring the suite: how many mechanical mistakes in the compiler does it catch?"""
