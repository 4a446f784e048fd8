"""Networks of probability tables: exact sums, and the BIF format."""
