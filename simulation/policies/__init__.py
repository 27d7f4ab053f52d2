"""The Python side of re-ranking: the public re-ranker, its cvxpy reference, and lists made in Python."""
