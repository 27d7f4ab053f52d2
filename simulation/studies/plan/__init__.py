"""`plan`: choose the copies to hold or to buy."""
