"""The number that a plan stands for: by exact sums where it is discrete, and by simulation otherwise."""
