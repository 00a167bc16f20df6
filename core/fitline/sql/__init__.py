"""A model as one SELECT. Start at `query.py`. Only `options.py` may be imported without loading sqlglot."""
