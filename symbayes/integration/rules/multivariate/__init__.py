"""Rules for variables that do not separate."""
