"""Structure learning: from counts to the parents of each variable, one algorithm per module."""
