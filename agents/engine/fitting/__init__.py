"""Fits agents to a problem through their `fit_to`, and keeps the fitted agents."""
