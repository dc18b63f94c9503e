"""napari without Qt: readers, writers, samples, result layers and per-viewer state."""
