"""Certified quadrature, series, limits, roots and extrema. It knows no distribution."""
