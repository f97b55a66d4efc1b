"""From archives to batches: download, readers, packing and loading."""
