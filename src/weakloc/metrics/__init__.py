"""Scores from maps and annotations. Knows no models."""
