"""Which blocks of a page are its main content, and what they hold."""
