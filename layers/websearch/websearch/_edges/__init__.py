"""Lambda's events turned into searches, and their outcomes turned into replies. No I/O."""
