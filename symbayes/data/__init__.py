"""Users' numbers, columns, labels and samples, read once at the door."""
