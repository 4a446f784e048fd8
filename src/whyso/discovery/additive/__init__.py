"""The three steps of a causal additive model, on one Gram matrix."""
