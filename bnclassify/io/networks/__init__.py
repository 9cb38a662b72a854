"""The network file formats of other programs."""
