"""`crashbot demo`: the real server against the stand-in for GitHub, with invented issues."""
