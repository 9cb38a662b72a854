"""Naive Bayes on counts, such as those of words."""
