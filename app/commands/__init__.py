"""One module for each command of `fitline`, with `add_arguments` and `run`; and what they share."""
