"""The stages that `pipeline.py` joins, and what passes between them."""
