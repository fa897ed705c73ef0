"""Certified digits of finite and endless sums."""
