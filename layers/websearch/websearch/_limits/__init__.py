"""Holds tenants, users and shared keys to their limits.

Each limit's rule is in `quota`, and again in DynamoDB's language in `writes`. The `limiter` sends
those writes, and its docstring says how it all fits together.
"""
