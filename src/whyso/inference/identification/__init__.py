"""Whether a diagram settles a query, and by which formula."""
