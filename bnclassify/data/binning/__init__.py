"""Discretisation of numeric columns."""
