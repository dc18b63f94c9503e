"""What each command does to one volume."""

import os
from dataclasses import dataclass, field
from types import SimpleNamespace

from .. import core, io
from ..core.arrays import AnyArray
from ..core.errors import InputError
from ..core.masks import Mask
from ..io.inputs import learn_together, read_reference
from ..io.label_table import measure_labels
from ..io.settings import label_map_from, parse_numbers
from .running import option_files


@dataclass(frozen=True)
class Outcome:
    """`tables` holds the label rows of each time point."""

    result: io.Volume
    summary: str
    tables: list[list[list[object]]] = field(default_factory=list)
    maps: core.SectionMaps | None = None


def check_options(options: SimpleNamespace) -> None:
    """Refuse, before any image is read, what would fail for every input."""
    given = vars(options)
    for path in option_files(options):
        if not os.path.exists(path):  # noqa: PTH110 - never raises
            raise InputError(f"There is no file or folder {path}.")
    if given.get("also") and not options.refine:
        raise InputError("--also gives further contrasts to --refine, so add --refine.")
    label_map_from(given.get("boundaries", ""), given.get("boundary_labels", ""))
    parse_numbers(given.get("exclude", ""), int, "--exclude")
    if given.get("model"):
        io.load_model(options.model)
    if given.get("maps"):
        io.load_section_maps(options.maps)


def learn(images: list[AnyArray], masks: list[Mask], options: SimpleNamespace) -> core.Model:
    return learn_together(images, masks, bins=options.bins, spread=options.spread)


def enhance(volume: io.Volume, options: SimpleNamespace) -> Outcome:
    image, _, model = _learned(volume, options)
    curve = core.contrast(model, options.strength, trim=options.trim, curve=options.curve)
    result = curve.apply(image, dtype=image.dtype if options.keep_dtype else None)
    return Outcome(volume.with_data(result), f"range {model.lowest:g} to {model.highest:g}")


def quantise(volume: io.Volume, options: SimpleNamespace) -> Outcome:
    image, mask, model = _learned(volume, options)
    labels = label_map_from(options.boundaries, options.boundary_labels)
    labels = labels or core.quantise(model, options.levels, options.method).labels
    if options.labels:
        result = labels.apply(image, mask=mask)
    else:
        quantiser = core.quantiser_for(model, labels, options.method)
        result = quantiser.apply(image, dtype=image.dtype if options.keep_dtype else None)
    tables = measure_labels(volume, image, labels, mask) if options.table else []
    saved = volume.with_data(result, is_labels=options.labels)
    return Outcome(saved, f"{labels.count} levels", tables)


def cluster(volume: io.Volume, options: SimpleNamespace) -> Outcome:
    image, mask, model = _learned(volume, options)
    labels = label_map_from(options.boundaries, options.boundary_labels)
    labels = labels or core.cluster(model, options.k, options.method)
    measured: core.LabelMap | AnyArray
    if options.refine:
        refinement = core.refine(
            image,
            labels.count,
            mask=mask,
            others=[io.read_on_grid(path, volume) for path in options.also or ()],
            spacing=volume.spacing,
            smoothing=options.smoothing,
            bias=options.bias,
            model=model,
            start=labels,
        )
        result = measured = refinement.labels
        summary = f"{labels.count} refined classes" + ", bias field removed" * refinement.has_bias
    else:
        result, measured = labels.apply(image, mask=mask), labels
        summary = f"{labels.count} classes, cut at {', '.join(f'{v:.5g}' for v in labels.cuts)}"
        if len(labels.labels) > labels.count:
            summary += f" into labels {', '.join(map(str, labels.labels))}"
    tables = measure_labels(volume, image, measured, mask) if options.table else []
    return Outcome(volume.with_data(result, is_labels=True), summary, tables)


def align(volume: io.Volume, options: SimpleNamespace) -> Outcome:
    if volume.has_time:
        raise InputError("Aligning takes one stack of sections, and this image has a fourth axis.")
    if options.maps:
        maps = io.load_section_maps(options.maps)
    else:
        maps = core.align_sections(
            volume.data,
            axis=options.axis,
            mask=io.mask_choice(volume, options.mask),
            rgb=volume.rgb,
            valid=volume.valid,
            method=options.method,
            slow_change=options.slow_change,
            degree=options.degree,
            measure=options.measure,
            reference=options.reference,
            exclude=parse_numbers(options.exclude, int, "--exclude"),
        )
    result = volume.with_data(maps.apply(volume.data, valid=volume.valid))
    counted = options.maps or not maps.clipped_is_exact
    clipped = maps.count_clipped(volume.data, valid=volume.valid) if counted else maps.clipped
    notes = [f"{len(maps)} sections", f"{clipped.sum()} values clipped"]
    notes += [f"section {index}: {reason}" for index, reason in maps.flags.items()]
    if maps.strong_trend:
        notes += [f"a slow change of {maps.slow_trend:.0%} is kept (see --slow-change)"]
    return Outcome(result, "; ".join(notes), maps=maps)


def match(volume: io.Volume, options: SimpleNamespace) -> Outcome:
    reference = read_reference(options.reference, options.reference_series)
    found = core.match_histogram(
        volume.data,
        reference.data,
        mask=io.mask_choice(volume, options.mask),
        reference_mask=None if options.mask == "none" else "auto",
        rgb=volume.rgb,
        reference_rgb=reference.rgb,
        degree=options.degree,
        measure=options.measure,
    )
    line = f"gain {found.gain.mean():.4g}, offset {found.offset.mean():.4g}"
    result = volume.with_data(found.apply(volume.data))
    return Outcome(result, f"{line}; {found.clipped} values clipped")


def _learned(volume: io.Volume, options: SimpleNamespace) -> tuple[AnyArray, Mask, core.Model]:
    image, mask = io.intensities(volume), io.mask_of(volume, options.mask)
    if options.model:
        model = io.load_model(options.model)
        core.check_scale(model, image, mask)
    else:
        model = learn([image], [mask], options)
    return image, mask, model
