"""Child processes that are bounded, can be killed and never outlive their parent."""
