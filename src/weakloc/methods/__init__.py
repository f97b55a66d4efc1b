"""One module per method, named by its id. See docs/architecture.md for what a module provides."""
