"""Getting a site list, and reading each of its formats into rows."""
