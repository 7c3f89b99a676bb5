"""Reading and writing tables, column kinds, the schema and selectors."""
