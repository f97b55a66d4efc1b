"""One module per layout, each with `read(folders, options) -> Listing` and optionally `Options`."""
