"""Even out the intensities of serial sections, and match one image to another.

Reading   sampling -> background, histograms -> tissue -> settling -> summary
Fitting   fit: either joint (start -> pairs -> trend, with steps and walk) or chain (parzen);
          then anchoring and flags
Applying  maps and matching hold curves, which mapping runs over pixels
"""
