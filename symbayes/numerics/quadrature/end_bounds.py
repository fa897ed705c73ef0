"""The former name of `EndBounds`."""

from symbayes.numerics.asymptotics.ends import EndBounds

Approach = EndBounds
