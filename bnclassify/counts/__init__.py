"""Contingency tables from encoded rows, for many families at a time."""
