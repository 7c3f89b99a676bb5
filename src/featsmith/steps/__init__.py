"""The catalogue of steps, one module per family."""
