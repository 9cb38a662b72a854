"""The estimators: each is little more than its choice of structure."""
