"""Statistics of a lazy frame, in memory that does not grow with its length."""
