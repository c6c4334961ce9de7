"""Checking a run against its archive, and explaining one of its numbers."""
