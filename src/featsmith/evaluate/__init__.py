"""Judging features on rows that they never saw."""
