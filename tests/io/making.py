"""Test files made with other libraries, and checks that do not rely on our own geometry code."""

import nibabel as nib
import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom.dataset import Dataset, FileMetaDataset

LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
HEAD_AFFINE = np.array([[1.0, 0, 0, -20], [0, 1.5, 0, 31], [0, 0, 2.5, -47], [0, 0, 0, 1]])
AXIAL = (1, 0, 0, 0, 1, 0)
SAVED = (".nii", ".nii.gz", ".nrrd", ".tif", ".ome.tif", ".ome.zarr")


def distinct(*shape, dtype=np.int16):
    """Every voxel differs, so that any mix-up shows."""
    return np.random.default_rng(0).permutation(np.prod(shape)).reshape(shape).astype(dtype)


def noise(*shape, dtype=np.uint8):
    return np.random.default_rng(1).integers(0, 100, shape).astype(dtype)


def head(codes="RAS"):
    """One image, stored with its axes running the way that `codes` says."""
    ornt = nib.orientations
    change = ornt.ornt_transform(ornt.axcodes2ornt("RAS"), ornt.axcodes2ornt(codes))
    return nib.Nifti1Image(distinct(5, 6, 7), HEAD_AFFINE).as_reoriented(change)


def saved(image, path):
    nib.save(image, path)
    return path


def places(array, affine):
    """The RAS position of each voxel, in the order of the voxels' values."""
    index = np.unravel_index(np.argsort(array, axis=None), array.shape)
    return nib.affines.apply_affine(affine, np.transpose(index))


def itk_places(image):
    affine = np.eye(4)
    affine[:3, :3] = np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing()
    affine[:3, 3] = image.GetOrigin()
    return places(sitk.GetArrayFromImage(image).T, LPS @ affine)


def dicom_slice(pixels, position=None, cosines=AXIAL, **fields):
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = pydicom.uid.ExplicitVRLittleEndian
    dataset.SOPClassUID = pydicom.uid.CTImageStorage
    photometric = fields.pop("photometric", "MONOCHROME2")
    dataset.set_pixel_data(pixels, photometric, 8 * pixels.itemsize)
    dataset.update({"PatientName": "Secret^Name", "PatientID": "Secret42", "Modality": "CT"})
    dataset.update({"SeriesInstanceUID": "1.2.3", "SeriesNumber": 3, "PixelSpacing": [0.5, 0.8]})
    if position is not None:
        dataset.ImagePositionPatient = [f"{value:.6f}" for value in position]
        dataset.ImageOrientationPatient = [f"{value:.8f}" for value in cosines]
    dataset.update(fields)
    return dataset


def save_dicom(dataset, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    dataset.save_as(path, enforce_file_format=True)
    return path


def dicom_series(folder, stack, depths=None, *, cosines=AXIAL, step=None, names=None, **fields):
    """Save `stack` and return where each voxel truly is. A field may be a function of the slice."""
    across, down = np.reshape(cosines, (2, 3))
    step = np.cross(across, down) if step is None else np.array(step)
    depths = 2.0 * np.arange(len(stack)) if depths is None else depths
    corners = np.array([10.0, -20, 30]) + np.outer(depths, step)
    for n, (pixels, corner) in enumerate(zip(stack, corners, strict=True)):
        own = {key: value(n) if callable(value) else value for key, value in fields.items()}
        name = names[n] if names else f"{n}.dcm"
        save_dicom(dicom_slice(pixels, corner, cosines, **own), folder / name)
    z, y, x = np.unravel_index(np.argsort(stack, axis=None), stack.shape)
    return (corners[z] + np.outer(y, 0.5 * down) + np.outer(x, 0.8 * across)) * (-1, -1, 1)
