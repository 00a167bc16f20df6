"""Models, names and job records, kept as small objects in a folder or a bucket."""
