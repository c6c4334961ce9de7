"""The facts that a page declares for search engines, and where it shows them."""
