"""Score maps: their extraction from a network, and their stored form."""
