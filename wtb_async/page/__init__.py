"""Reading a page once: whether it is content, what its main content is, and the measures."""
