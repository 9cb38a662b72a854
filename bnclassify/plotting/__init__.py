"""Graphs, charts and text summaries of fitted models."""
