"""CSV, Excel and Parquet, each opened as a grid of untyped cells."""
