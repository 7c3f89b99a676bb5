"""The benchmark's cases for steps that select columns, and that add or drop rows."""

CASES = []
