"""Special functions: certified at any size, and exact where they can be."""
