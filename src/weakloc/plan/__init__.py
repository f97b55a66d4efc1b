"""Configuration, and the jobs that follow from it. Imports no torch."""
