"""Decide which earlier crashes resemble a new one, and how much. docs/matching.md explains."""
