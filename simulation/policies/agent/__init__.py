"""`agent`: a function from an observation to a score for each candidate, as in the Gymnasium environment."""
