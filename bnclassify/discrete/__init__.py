"""Discrete networks with generative parameters, and their averages."""
