"""Estimators for scikit-learn that learn with and against the causal direction."""
