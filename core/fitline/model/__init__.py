"""A trained model: its file, what users read of it, and its answers for rows."""
