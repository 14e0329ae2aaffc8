"""Slash commands: finding them, judging them, and what they add up to. No I/O."""
