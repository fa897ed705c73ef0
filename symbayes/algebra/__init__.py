"""The normal form of every integrand: kernels on regions."""
