"""Monitors that catch a kernel's mistakes."""
