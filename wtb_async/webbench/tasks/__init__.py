"""Reading and choosing tasks, and the sites to which each is bound."""
