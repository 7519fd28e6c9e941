"""Turns a provider's hits or page into an answer, in three pure steps: convert, screen and fit."""
