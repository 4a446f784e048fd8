"""Causal knowledge in machine learning: removing shared errors, and learning under shift."""
