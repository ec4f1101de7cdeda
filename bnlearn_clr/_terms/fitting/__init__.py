"""The smooth fitter: a Bayesian regression on terms, for any loss that has a Hessian."""
