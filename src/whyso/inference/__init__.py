"""Answers from graphs: what is seen, what happens if, and what would have happened."""
