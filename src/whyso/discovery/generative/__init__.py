"""CGNN's search over graphs, and the generative model of the graph that it finds."""
