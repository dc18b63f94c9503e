"""The generated samples, as volumes."""

from dataclasses import dataclass

from .. import core
from .volume import Volume

SAMPLES = {"head_ct": "Head CT", "brain_mr": "Brain MR", "section_stack": "Sections"}


@dataclass(frozen=True)
class Sample:
    image: Volume
    labels: Volume | None


def sample(key: str, seed: int = 0) -> Sample:
    """One of `SAMPLES`, with its true labels if it is a scan."""
    phantom: core.Phantom = getattr(core, key)(seed)
    is_scan = phantom.clean is None
    image = Volume.from_spacing(
        phantom.image, phantom.spacing, anatomical=is_scan, name=SAMPLES[key]
    )
    return Sample(image, image.with_data(phantom.labels, is_labels=True) if is_scan else None)
