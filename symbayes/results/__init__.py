"""What a question returns: a result and its derivation."""
