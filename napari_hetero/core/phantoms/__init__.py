"""Sample images generated from a seed, with their true labels.

`solids` and `canvas` are a small modelling kit; `brain` and `head` are the anatomy, drawn with
it; `scans` images that anatomy as CT, MR and stained sections.
"""
