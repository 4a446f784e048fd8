"""Cross-fitted regressions: `surfaces` for a number in each arm, `chances` for classes."""
