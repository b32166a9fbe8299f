"""The record of what was learned, in SQLite or PostgreSQL."""
