"""`fit`: estimate demand and loan lengths from a dated log."""
