"""Half-sibling regression: what other measurements predict of one is the error that they share."""
