"""The page, the reports and their charts. The serving process loads only `assets`, `tasks` and, once asked, `page`."""
