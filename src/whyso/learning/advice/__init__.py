"""What the causal direction means for a predictive model."""
