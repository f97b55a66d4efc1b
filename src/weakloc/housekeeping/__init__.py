"""Looks after stored results: which DVC tracks, and which no table uses."""
