"""Typed tables and rows, and what one cell means."""
