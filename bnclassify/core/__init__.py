"""Graphs, families and the storage of conditional probability tables."""
