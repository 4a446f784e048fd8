"""Effects of a treatment, estimated from rows."""
