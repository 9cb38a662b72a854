"""Files: the saved model, and the formats of other tools."""
