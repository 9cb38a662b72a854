"""The file that `save` writes and `load` opens, in every version."""
