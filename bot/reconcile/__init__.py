"""Read an issue as it is now, plan what should be, and write the difference."""
