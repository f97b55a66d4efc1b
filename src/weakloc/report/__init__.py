"""Tables and figures from stored scores."""
