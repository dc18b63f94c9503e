"""Opening and saving against SimpleITK and nibabel, and the memory that they take.

python benchmarks/files.py DATA_FOLDER [GIGABYTES]

With GIGABYTES, a stack of that size is also saved and copied as OME-Zarr, which needs that much
free space in the temporary folder.
"""

import subprocess
import sys
import tempfile
import tracemalloc
from functools import partial
from pathlib import Path

import nibabel as nib
import numpy as np
import pydicom
import SimpleITK as sitk
from timing import best_of, markdown_table

from napari_hetero import io

STREAM = """
import resource, sys, time
import dask.array as da, numpy as np
from napari_hetero import io
source, target = sys.argv[1:]
start = time.perf_counter()
if source.endswith(".zarr"):
    volume = io.read(source)
else:
    shape = (round(float(source) * 1e9 / 2**23), 2048, 2048)
    noise = da.random.default_rng(0).integers(0, 8, shape, np.uint16, chunks=(16, 512, 512))
    volume = io.Volume.from_spacing(noise)
io.write(target, volume)
unit = 1 if sys.platform == "darwin" else 1024
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit
print(f"{time.perf_counter() - start:.0f} {peak / 1e6:.0f}")
"""


def itk_read(path):
    files = sitk.ImageSeriesReader.GetGDCMSeriesFileNames(path) if path.is_dir() else path
    return sitk.ReadImage(files)


def peak_over_array(path):
    tracemalloc.start()
    size = io.read(path).data.nbytes
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / size


def long_series(source, folder, slices=200):
    """The slices of a real series, repeated to the length of a usual CT."""
    folder.mkdir()
    datasets = [pydicom.dcmread(file) for file in sorted(source.iterdir())]
    for n in range(slices):
        dataset = datasets[n % len(datasets)]
        dataset.ImagePositionPatient = [0, 0, n]
        dataset.save_as(folder / f"{n}.dcm")
    return folder


def main(data, scratch):
    series = long_series(data / "ct/head_ge_dicom", scratch / "200 CT slices")
    ct = np.asarray(io.read(series).data)
    nib.save(nib.Nifti1Image(ct.T, np.diag([-1, -1, 1, 1])), scratch / "ct_axial.nii.gz")
    nib.save(nib.Nifti1Image(ct.T, np.eye(4)[:, [1, 2, 0, 3]]), scratch / "ct_sagittal.nii.gz")
    scans = [data / "brainweb/t1_pn3_rf20.nii.gz", data / "mr_ibsr/IBSR_01.nii.gz"]
    scans += sorted(scratch.glob("*.nii.gz"))
    rows = []
    for path in [*scans, data / "ct/head_ge_dicom", data / "ct/abdomen_dicom", series]:
        ours, theirs = (best_of(partial(read, path)) for read in (io.read, itk_read))
        rows.append(
            (
                path.name,
                f"{ours * 1e3:.0f}",
                f"{theirs / ours:.1f}×",
                f"{peak_over_array(path):.2f}×",
            )
        )
    print(
        markdown_table(("Opening", "ms", "Speed over SimpleITK", "Peak over the array"), rows), "\n"
    )

    rows, out = [], scratch / "out.nii.gz"
    for path in scans:
        source = nib.load(path)
        image = nib.Nifti1Image(np.asarray(source.dataobj), source.affine)
        theirs, size = best_of(partial(nib.save, image, out), 3), out.stat().st_size
        ours = best_of(partial(io.write, out, io.read(path), overwrite=True), 3)
        rows.append(
            (
                path.name,
                f"{ours * 1e3:.0f}",
                f"{theirs / ours:.1f}×",
                f"{out.stat().st_size / size:.2f}×",
            )
        )
    print(markdown_table(("Saving", "ms", "Speed over nibabel", "Size over nibabel's"), rows), "\n")


def stream(gigabytes, scratch):
    rows = []
    for source, target in ((gigabytes, "a.zarr"), ("a.zarr", "b.zarr")):
        figures = subprocess.check_output(
            [sys.executable, "-c", STREAM, source, target], cwd=scratch
        )
        job = "OME-Zarr to OME-Zarr" if source == "a.zarr" else "Generated noise to OME-Zarr"
        rows.append((job, *figures.decode().split()))
    print(markdown_table((f"{gigabytes} GB of uint16", "Seconds", "Peak resident MB"), rows))


if __name__ == "__main__":
    sitk.ProcessObject.SetGlobalWarningDisplay(False)
    with tempfile.TemporaryDirectory() as folder:
        # First, since a child process starts with its parent's peak.
        if len(sys.argv) > 2:
            stream(sys.argv[2], folder)
        main(Path(sys.argv[1]), Path(folder))
