"""Tools that the user defines, with a flag or a table."""
