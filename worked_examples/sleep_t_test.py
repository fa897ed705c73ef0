"""The JZS t-test on Student's (1908) sleep data: extra hours of sleep under two drugs."""

from symbayes import t_test

first = [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0]
second = [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4]

factor = t_test(second, first, paired=True)
print(factor.derivation)
print(factor.evalf(20))
