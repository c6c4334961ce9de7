"""One table of sites by tools, and the one function that ranks it."""
