"""The distributions that users build."""
