"""Spark DataFrames: formulas run in the executors as Polars plans, and statistics are Spark aggregations."""
