"""What a copy is worth: the upper bound's prices, and the costs that `priced` ranks by."""
