"""Holds tenants and shared keys to their limits. The limiter's docstring says how."""
