"""Exact inference in discrete networks."""
