"""The two databases, SQLite and PostgreSQL, and the migrations that create their tables."""
