"""The files and folders that `--replay` reads."""
