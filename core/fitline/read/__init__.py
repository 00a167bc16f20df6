"""From bytes to typed blocks. `pipeline.py` is the way in, and `docs/tables.md` says what is understood."""
