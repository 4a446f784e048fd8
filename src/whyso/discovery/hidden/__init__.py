"""Telling a hidden common cause from a direct one, after a search that allowed none."""
