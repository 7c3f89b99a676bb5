"""Engines that run formulas and answer statistics. They know operations, not steps."""
