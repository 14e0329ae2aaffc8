"""Issue, crash, config and history in; a plan out. No I/O."""
