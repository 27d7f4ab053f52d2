"""Figures, findings and the page, made from results alone."""
