"""Figures as data, then charts and pages."""
