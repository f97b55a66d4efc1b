"""Generated data. A module named after a reader has `files(options)`, which yields that layout."""
