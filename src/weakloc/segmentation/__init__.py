"""From class probabilities to masks."""
