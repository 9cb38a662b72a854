"""Analyses of a fitted model: queries, contributions, effects, sensitivity and decisions."""
