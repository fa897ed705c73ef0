"""Lecture notes: documents, handouts and exercise sheets."""
