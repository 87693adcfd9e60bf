"""Step functions: compiled to a program where that can be done, and otherwise replayed."""

from .stepped import RANDOM_POLICY, Stepped

__all__ = ["RANDOM_POLICY", "Stepped"]
