"""One module per kind of figure, each with `draw(rows, options) -> Figure` and optionally `Options`."""
