"""A static site that ranks many runs and result files, and shows each tool over time."""
