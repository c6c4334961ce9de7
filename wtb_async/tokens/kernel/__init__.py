"""The native counter's C sources, and the scripts that make its tables."""
