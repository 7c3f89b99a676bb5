"""Expression trees: nodes, operations, parser and printer. Pure Python."""
