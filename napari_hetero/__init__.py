"""Intensity-specific variances and histogram matching for CT, MR and serial sections."""
