from symbayes.distributions.sampling import sample as sample
