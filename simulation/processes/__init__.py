"""SimPy processes that move a run, through the same calls as a user's own."""
