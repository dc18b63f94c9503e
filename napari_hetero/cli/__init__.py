"""Thin commands over `core` and `io`."""
