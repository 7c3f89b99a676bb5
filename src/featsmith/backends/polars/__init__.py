"""Formulas and statistics on Polars frames, eager or lazy."""
