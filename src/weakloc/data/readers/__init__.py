"""One module per layout, each with `read(folders, options) -> Listing` and optionally `Options`.

A module may add `census(folders, options)`: the counts that it can tell at a glance from whichever parts are at hand.
"""
