"""Compiled code for one list and one visit. It takes arrays and scalars; Python validates and draws."""
