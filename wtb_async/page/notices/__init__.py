"""Telling a page from what is served in its place: errors, walls, challenges and files."""
