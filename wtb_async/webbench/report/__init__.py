"""What is said of the results: the two reports, and comparisons."""
