name: napari-hetero
display_name: Hetero
categories: [Image Processing, Segmentation, Visualization, IO]
contributions:
  commands:
    - id: napari-hetero.read
      title: Open a scan or a stack of sections
      python_name: napari_hetero.plugin.reader:get_reader
    - id: napari-hetero.write_image
      title: Save an image on its source's grid
      python_name: napari_hetero.plugin.writer:write_image
    - id: napari-hetero.write_labels
      title: Save labels on their source's grid
      python_name: napari_hetero.plugin.writer:write_labels
    - id: napari-hetero.head_ct
      title: Head CT sample
      python_name: napari_hetero.plugin.samples:head_ct
    - id: napari-hetero.brain_mr
      title: Brain MR sample
      python_name: napari_hetero.plugin.samples:brain_mr
    - id: napari-hetero.section_stack
      title: Serial sections sample
      python_name: napari_hetero.plugin.samples:section_stack
    - id: napari-hetero.load
      title: Load
      python_name: napari_hetero.widgets.load:LoadDock
    - id: napari-hetero.learn
      title: Learn ISVs
      python_name: napari_hetero.widgets.learn:LearnDock
    - id: napari-hetero.contrast
      title: Contrast
      python_name: napari_hetero.widgets.contrast:ContrastDock
    - id: napari-hetero.quantise
      title: Quantise
      python_name: napari_hetero.widgets.quantise:QuantiseDock
    - id: napari-hetero.cluster
      title: Cluster
      python_name: napari_hetero.widgets.cluster:ClusterDock
    - id: napari-hetero.align
      title: Align sections
      python_name: napari_hetero.widgets.align:AlignDock
  readers:
    - command: napari-hetero.read
      accepts_directories: true
      filename_patterns:
        [
          "*.nii.gz", "*.nii", "*.hdr.gz", "*.img.gz", "*.hdr", "*.img", "*.mgz", "*.mgh",
          "*.nrrd", "*.nhdr", "*.mha", "*.mhd", "*.mnc", "*.dcm", "*.dicom", "*.ima",
          "*.tif", "*.tiff", "*.btf", "*.png", "*.jpg", "*.jpeg", "*.bmp", "*.npy", "*.zarr",
        ]
  writers:
    - command: napari-hetero.write_image
      display_name: Image on its source's grid
      layer_types: [image]
      filename_extensions: [.nii.gz, .nii, .nrrd, .tif, .tiff, .zarr]
    - command: napari-hetero.write_labels
      display_name: Labels on their source's grid
      layer_types: [labels]
      filename_extensions: [.nii.gz, .nii, .nrrd, .tif, .tiff, .zarr]
  sample_data:
    - { key: head_ct, display_name: Head CT, command: napari-hetero.head_ct }
    - { key: brain_mr, display_name: Brain MR (T2), command: napari-hetero.brain_mr }
    - { key: section_stack, display_name: Serial sections, command: napari-hetero.section_stack }
  widgets:
    - { command: napari-hetero.load, display_name: Load, tabify: true }
    - { command: napari-hetero.learn, display_name: Learn ISVs, tabify: true }
    - { command: napari-hetero.contrast, display_name: Contrast, tabify: true }
    - { command: napari-hetero.quantise, display_name: Quantise, tabify: true }
    - { command: napari-hetero.cluster, display_name: Cluster, tabify: true }
    - { command: napari-hetero.align, display_name: Align sections, tabify: true }
  menus:
    napari/file/io_utilities:
      - command: napari-hetero.load
    napari/layers/data:
      - command: napari-hetero.load
    napari/layers/measure:
      - command: napari-hetero.learn
    napari/layers/filter:
      - command: napari-hetero.contrast
      - command: napari-hetero.quantise
      - command: napari-hetero.align
    napari/layers/segment:
      - command: napari-hetero.cluster
