"""Linear algebra, extra precision and compilation, with no knowledge of tables."""
