"""Programs as one SQL SELECT, for DuckDB, PostgreSQL, SQLite and Spark SQL."""
