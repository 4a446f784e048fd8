"""Graphs from rows recorded under several conditions, and which experiment to run next."""
