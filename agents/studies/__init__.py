"""Studies: an experiment file, run into a store that can be resumed and extended."""
