"""The working in numbers: that of the rules, and of whatever has no lesson in letters."""
