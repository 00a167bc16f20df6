"""Work on files runs in worker processes, which can be limited and killed. `child` and `tasks` run inside them."""
