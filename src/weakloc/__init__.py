"""Boxes and masks from image-level labels alone."""

__version__ = "0.1.0"
