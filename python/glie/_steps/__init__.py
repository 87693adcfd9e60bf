"""Step functions: compiled to a program where that can be done, and otherwise replayed."""

from .stepped import Stepped

__all__ = ["Stepped"]
