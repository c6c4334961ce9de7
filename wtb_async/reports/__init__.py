"""Everything that is made from a journal. Nothing here measures."""
