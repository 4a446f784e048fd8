"""Forwards to `whyso.tables.choosing`."""

from whyso.tables.choosing import chosen_columns, is_constant

__all__ = ["chosen_columns", "is_constant"]
