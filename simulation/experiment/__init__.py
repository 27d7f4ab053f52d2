"""From a config to results: cases, workers, and carrying on after a stop."""
