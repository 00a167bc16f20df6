"""Tables that are already somewhere: files in a folder or a bucket, or a database. See `docs/scaling.md`."""
