"""Handrail: the model proposes, the program decides."""
