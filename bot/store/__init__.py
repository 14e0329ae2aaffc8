"""SQL tables, their migrations and the crash index, on SQLite or PostgreSQL."""
