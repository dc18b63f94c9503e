name: napari-hetero
display_name: Hetero
