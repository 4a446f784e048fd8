"""Models of series: fitted on a graph with lags, and run forward in time."""
