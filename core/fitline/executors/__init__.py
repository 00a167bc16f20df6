"""Where blocks of rows live and who visits them: threads, files on disk, or a Dask cluster."""
