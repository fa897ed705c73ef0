"""Each query's derivation, in the letters of its distribution."""
