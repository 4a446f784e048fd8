"""Search over Markov equivalence classes, for any local score."""
