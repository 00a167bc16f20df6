"""One solver a file. Each is a generator of steps over a `Problem`; `driver.run` decides when to stop."""
