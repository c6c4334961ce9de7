"""Joins the stages into a sweep."""
