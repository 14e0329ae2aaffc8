"""Refit the matching model: `python -m scripts.fit_matching EXPORT...`. See docs/matching.md."""
