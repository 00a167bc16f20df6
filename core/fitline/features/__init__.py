"""Typed rows to model terms: one encoder per kind of column, learned once and replayed at prediction."""
