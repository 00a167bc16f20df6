"""Settling what each column is, and typing its cells."""
