"""Static pages that open offline: the report of a scale, and the galleries of its tables."""
