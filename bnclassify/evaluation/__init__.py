"""Evaluation of classifiers by cross-validation and resampling."""
