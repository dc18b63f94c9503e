"""Even out the intensities of serial sections, and match one image to another.

Reading   sampling -> background, histograms -> tissue -> summary
Fitting   fit: either joint (frames, start, pairs, trend) or chain (parzen); then flags, anchoring
Applying  maps and matching hold curves, which mapping runs over pixels
"""
