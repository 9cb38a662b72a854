"""Convert input tables to a schema of variables and a matrix of integer codes."""
