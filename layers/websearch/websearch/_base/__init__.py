"""The plumbing that all the rest stands on: deadlines, threads, pools, caches and quiet logs."""
