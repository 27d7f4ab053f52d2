"""Jambor and Wang's program: the policy, its kernels, the public re-ranker and its cvxpy reference."""
