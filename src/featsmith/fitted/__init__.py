"""The fitted recipe and its file format."""
