"""Bounds on what a diagram and observations do not identify."""
