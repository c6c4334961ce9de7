"""The report of one run: for a terminal, and as Markdown, HTML, JSON and CSV."""
