"""Backbones, their weights, and checkpoints."""
