"""The former name of `CertifiedIntegral`."""

from symbayes.numerics.quadrature.integral import CertifiedIntegral

Certified = CertifiedIntegral
