"""Discovery on rows that follow each other in time."""
