"""What an experiment yields, and how it is stored."""
