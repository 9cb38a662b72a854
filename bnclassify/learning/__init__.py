"""What all model families share: the protocols, table models and learning from counts."""
