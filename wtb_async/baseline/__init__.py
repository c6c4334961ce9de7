"""The baseline stage: the body that `curl -sL` gets."""
