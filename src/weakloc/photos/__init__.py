"""`fit` and `locate`: from labelled photos to a model, and from a model to boxes and masks."""
