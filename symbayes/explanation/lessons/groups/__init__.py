"""Like parameters, written with an index: hierarchies, and the shares of categories."""
