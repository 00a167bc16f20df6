"""Tables in, models out. No HTTP, no settings, no store."""
