"""Thin commands over `core` and `io`."""

from .app import main

__all__ = ["main"]
