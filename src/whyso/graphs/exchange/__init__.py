"""Other tools' files, a module for each format."""
