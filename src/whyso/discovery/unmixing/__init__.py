"""Linear models with non-Gaussian noise, on plain arrays."""
