"""One file a resource. A route parses, calls and answers; errors are raised, and become replies in one place."""
