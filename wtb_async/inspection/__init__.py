"""The inspection stage: is this content, and how much of it did the tool keep?"""
