"""The frames in a DICOM file: where each lies, and its stored pixels."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom import pixels, uid
from pydicom.dataset import Dataset
from pydicom.encaps import get_frame
from pydicom.tag import Tag

from ..core.arrays import Array
from ..core.errors import InputError
from .guards import DEFLATE_RATIO, check_claim, damaged

# The functional groups in which an enhanced file keeps what a classic one has at the top level.
_GROUPS = (
    *("PlanePositionSequence", "PlaneOrientationSequence", "PixelMeasuresSequence"),
    *("PixelValueTransformationSequence", "FrameContentSequence", "MREchoSequence"),
    "MRImageFrameTypeSequence",
)
_PIXEL_TAGS = {0x7FE00010: "PixelData", 0x7FE00008: "FloatPixelData"}
_ENCODING_TAGS = [
    Tag(keyword)
    for keyword in (
        *("SamplesPerPixel", "PhotometricInterpretation", "PlanarConfiguration", "NumberOfFrames"),
        *("Rows", "Columns", "BitsAllocated", "BitsStored", "PixelRepresentation"),
    )
]
# All that is read of a file: nothing about the patient, and no time is spent on the rest.
_TAGS = {
    keyword: Tag(keyword)
    for keyword in (
        *("SOPClassUID", "SOPInstanceUID", "SeriesInstanceUID", "SeriesNumber", "InstanceNumber"),
        *("Modality", "SeriesDescription", "ImageType", "FrameType"),
        *("ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing", "ImagerPixelSpacing"),
        *("SliceThickness", "SpacingBetweenSlices", "GridFrameOffsetVector"),
        *("RescaleSlope", "RescaleIntercept", "DoseGridScaling", "ModalityLUTSequence"),
        *("TemporalPositionIndex", "TemporalPositionIdentifier", "TriggerTime"),
        *("AcquisitionNumber", "AcquisitionDate", "AcquisitionTime"),
        *("EchoNumbers", "EffectiveEchoTime"),
        *("SharedFunctionalGroupsSequence", "PerFrameFunctionalGroupsSequence"),
    )
}
_PALETTE_TAGS = [0x00280000 + start + n for start in (0x1101, 0x1201, 0x1221) for n in range(3)]
_WANTED: list[Any] = [*_TAGS.values(), *_ENCODING_TAGS, *map(Tag, (*_PALETTE_TAGS, *_PIXEL_TAGS))]
_CODECS = {
    **dict.fromkeys(uid.JPEGTransferSyntaxes, "jpeg_decode"),
    **dict.fromkeys(uid.JPEGLSTransferSyntaxes, "jpegls_decode"),
    **dict.fromkeys(uid.JPEG2000TransferSyntaxes, "jpeg2k_decode"),
}


@dataclass(frozen=True)
class Frame:
    """One picture in a file. `header` gives its fields by DICOM keyword."""

    path: Path
    index: int
    headers: tuple[Dataset, ...]  # most specific first; the last is the file's own
    options: dict[str, Any]  # how the pixels are encoded, in the terms of pydicom's decoders
    offset: int  # of the pixel data in the file

    def header(self, keyword: str, default: Any = None) -> Any:
        tag = _TAGS[keyword]
        for header in self.headers:
            if tag in header.keys() and (value := header[tag].value) not in (None, ""):  # noqa: SIM118
                return value
        return default

    def numbers(self, keyword: str) -> tuple[float, ...]:
        """A field of decimal numbers. pydicom's own conversion would take most of the time."""
        tag = _TAGS[keyword]
        for header in self.headers:
            element = header.get_item(tag)
            value = None if element is None else element.value
            if isinstance(value, bytes):
                values = value.rstrip(b"\0").replace(b",", b".").replace(b"\\", b" ").split()
            else:
                values = [] if value is None else np.ravel(value).tolist()
            if values:
                return tuple(map(float, values))
        return ()

    def number(self, keyword: str, default: float = 0.0) -> float:
        return (*self.numbers(keyword), default)[0]

    @property
    def label(self) -> str:
        several = self.options["number_of_frames"] > 1
        return f"frame {self.index + 1} of {self.path.name}" if several else self.path.name

    @property
    def has_palette(self) -> bool:
        return bool(self.options["photometric_interpretation"] == "PALETTE COLOR")

    @property
    def shape(self) -> tuple[int, ...]:
        colour = self.options["samples_per_pixel"] > 1 or self.has_palette
        return (self.options["rows"], self.options["columns"], *(3,) * colour)

    @property
    def dtype(self) -> np.dtype[Any]:
        if self.has_palette:
            return np.dtype(np.uint8)
        return np.dtype(np.uint16) if self.header("ModalityLUTSequence") else self.stored_dtype

    @property
    def stored_dtype(self) -> np.dtype[Any]:
        if self.options["pixel_keyword"] == "FloatPixelData":
            return np.dtype(np.float32)
        kind = "i" if self.options["pixel_representation"] else "u"
        return np.dtype(f"{kind}{max(self.options['bits_allocated'] // 8, 1)}")


def frames_in(path: Path, known: dict[Any, Any]) -> list[Frame]:
    """The frames of a file; none for a report, a directory or another object without pixels.

    `known` remembers the encodings met so far, since the files of a series share one.
    """
    dataset = pydicom.dcmread(path, defer_size=2048, force=True, specific_tags=_WANTED)
    tag = next((tag for tag in _PIXEL_TAGS if tag in dataset), None)
    if tag is None:
        kind = dataset.file_meta.get("MediaStorageSOPClassUID") or dataset.get("SOPClassUID")
        if not kind or "Image Storage" in uid.UID(kind).name:
            raise damaged(path)
        return []
    if "TransferSyntaxUID" not in dataset.file_meta:
        implicit, _ = dataset.original_encoding
        syntax = uid.ImplicitVRLittleEndian if implicit else uid.ExplicitVRLittleEndian
        dataset.file_meta.TransferSyntaxUID = syntax
    element: Any = dataset.get_item(tag, keep_deferred=True)
    options = _options(dataset, _PIXEL_TAGS[tag], element.VR, known)
    count, size = options["number_of_frames"], path.stat().st_size
    syntax = dataset.file_meta.TransferSyntaxUID
    if not syntax.is_transfer_syntax or syntax in uid.MPEGTransferSyntaxes:
        raise InputError(
            f"{path.name} uses a DICOM encoding that is not supported ({syntax.name})."
        )
    if syntax.is_compressed:
        room = np.inf if count * 8 < size else 0
    else:
        room = size * DEFLATE_RATIO if syntax.is_deflated else size - element.value_tell
    shape = (count, options["rows"], options["columns"])
    check_claim(path, shape, "u1", 8 * room / options["bits_allocated"])

    shared = _groups(dataset.get("SharedFunctionalGroupsSequence"), 0)
    own = dataset.get("PerFrameFunctionalGroupsSequence")
    return [
        Frame(path, index, (*_groups(own, index), *shared, dataset), options, element.value_tell)
        for index in range(count)
    ]


def _options(dataset: Dataset, keyword: str, vr: str, known: dict[Any, Any]) -> dict[str, Any]:
    raw = (dataset.get_item(tag) for tag in _ENCODING_TAGS)
    key = (keyword, vr, dataset.original_encoding, *(element and element.value for element in raw))
    if key not in known:
        known[key] = pixels.as_pixel_options(dataset, pixel_keyword=keyword, pixel_vr=vr)
        known[key].pop("extended_offsets", None)  # They are this file's own, and only a short cut.
    return dict(known[key])


def _groups(sequence: Any, index: int) -> list[Dataset]:
    if not sequence:
        return []
    return [group[0] for name in _GROUPS if (group := sequence[index].get(name))]


def decoded(frame: Frame) -> Array:
    """The frame's pixels: colour as RGB, grey through its modality table but not yet rescaled."""
    dataset = frame.headers[-1]
    syntax = dataset.file_meta.TransferSyntaxUID
    grey = frame.options["samples_per_pixel"] == 1
    with frame.path.open("rb") as file:
        file.seek(frame.offset)
        if syntax.is_deflated:
            array = pixels.pixel_array(dataset, index=frame.index)
        elif syntax.is_compressed and (grey or not pixels.get_decoder(syntax).is_available):
            count = frame.options["number_of_frames"]
            array = _unpacked(frame, syntax, get_frame(file, frame.index, number_of_frames=count))
        else:
            decoder = pixels.get_decoder(syntax)
            array, _ = decoder.as_array(file, index=frame.index, **frame.options)
    if frame.has_palette:
        colours = pixels.apply_color_lut(array, dataset)[..., :3]
        return colours >> 8 if colours.itemsize > 1 and colours.max() > 255 else colours
    if frame.header("ModalityLUTSequence"):
        return pixels.apply_modality_lut(array, dataset)
    return array


def _unpacked(frame: Frame, syntax: uid.UID, stream: bytes) -> Array:
    """Through imagecodecs, which has every codec and lets threads work side by side."""
    import imagecodecs

    dtype, bits = frame.stored_dtype, frame.options["bits_stored"]
    if syntax == uid.RLELossless:
        array = np.frombuffer(imagecodecs.dicomrle_decode(stream, dtype), dtype)
    else:
        array = getattr(imagecodecs, _CODECS[syntax])(stream)
    if syntax in uid.JPEG2000TransferSyntaxes:
        bits = pixels.utils.get_j2k_parameters(stream).get("precision", bits)
    # Codecs know nothing of DICOM's sign, which the top stored bit carries.
    unused = max(8 * dtype.itemsize - bits, 0)
    signed: Array = (array.astype(dtype) << unused) >> unused
    return signed.reshape(frame.shape[: 2 + (frame.options["samples_per_pixel"] > 1)])
