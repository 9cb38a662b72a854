"""Array types, errors, limits, threads and kernel compilation."""
