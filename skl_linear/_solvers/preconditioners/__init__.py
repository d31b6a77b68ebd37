"""Approximations of the Hessian, from the cheapest to the exact one, and when to build each."""
