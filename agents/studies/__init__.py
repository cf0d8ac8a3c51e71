"""Runs the study that an experiment file describes, into a store that can be resumed and grown."""
