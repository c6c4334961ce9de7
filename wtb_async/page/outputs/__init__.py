"""Reading the output of a tool, whatever its format."""
