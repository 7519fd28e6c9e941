"""What runs only in Lambda: joining the parts at start, the log, and SnapStart's hooks."""
