"""Factors, cells and contrasts. Knows no scores."""
