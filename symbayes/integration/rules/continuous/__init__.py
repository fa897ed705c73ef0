"""Closed forms for one continuous variable."""
