"""A parsed page: its numbered nodes, their text, and where a value occurs."""
