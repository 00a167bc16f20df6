"""Charts as SVG. `catalogue` lists them; `palette` is the only module here that does not load matplotlib."""
