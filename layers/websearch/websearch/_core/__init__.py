"""A call from its parsed request to its answer. `lineup` says who serves it."""
