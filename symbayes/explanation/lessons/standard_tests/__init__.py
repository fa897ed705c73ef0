"""The t-test, and the test of association in a table."""
