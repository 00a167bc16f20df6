"""A model in words and charts, as one HTML file."""
