"""What triage asks of the repository's source, and what it makes of the answer. No I/O."""
