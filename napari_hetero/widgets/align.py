"""The Align sections dock, which also matches one layer to another."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

from napari.layers import Image

from .. import core, io
from ..core import parameters as p
from ..io.settings import parse_numbers
from ..plugin import aligning, previews
from ..plugin.aligning import Alignment, Stack
from ..plugin.lessons import Lesson
from ..plugin.orientation import PLANES, show_plane
from ..plugin.results import is_result
from ..plugin.scans import Scan, go_to_slice
from ..plugin.sharing import Sharing
from ..plugin.surveys import clipped_index
from . import dialogs
from .align_plots import DensityPlot
from .dock import Dock
from .forms import LayerChoice, button, column, field, note, row, set_quietly, values_of
from .sections_view import SectionsView


class AlignDock(Dock):
    verb, role = "Align", "aligned"
    purpose = "even out its sections, or match it to another layer"

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.stack: Stack | None = None
        self.alignment: Alignment | None = None
        self.forget_source()
        self.goal = LayerChoice(
            "Even out the stack's own sections, or match the whole image to another layer.",
            {None: "Neighbouring sections"},
        )
        self.goal.chosen.connect(self._on_goal)
        self.axis = field(p.SECTION_AXIS, self._on_axis)
        self.method, self.slow_change, self.measure = (
            field(one, self._on_change) for one in (p.ALIGN_METHOD, p.SLOW_CHANGE, p.MATCH_MEASURE)
        )
        self.degree = field(p.MAP_DEGREE, self._on_change, "SpinBox")
        self._map_fields = self.degree, self.measure
        self._fit_fields = self.method, self.slow_change, *self._map_fields
        self.trend, self.readout = note(), note()
        self.side_view = button(
            "Side view", "Look across the sections, where stripes show.", self._turn, toggle=True
        )
        self.exclude = button(
            "Exclude",
            "Leave this section as it is, and out of the fit.",
            self._exclude,
            toggle=True,
        )
        self.anchor = button(
            "Reference",
            "Keep this section as it is, and fit the rest to it.",
            self._anchor,
            toggle=True,
        )
        self.sections = SectionsView()
        self.sections.picked.connect(self._go_to)
        self.match_plot = DensityPlot("The image against the reference", "Reference")
        self._stack_only = (
            column(row(self.method, self.axis), row(self.slow_change, self.trend)),
            column(self.sections, self.readout),
            row(self.side_view, self.exclude, self.anchor),
        )
        self.more.add("Save corrections…", "Gains, offsets and flags, as CSV.", self._ask_for_table)
        self.more.add("Save maps…", "To apply them again, here or with --maps.", self._ask_for_maps)
        self.more.add("Apply saved maps…", "Use saved maps instead of fitting.", self._ask_to_apply)
        self.assemble(
            row(("Match to", self.goal)),
            row(self.measure, self.degree),
            *self._stack_only[:2],
            self.match_plot,
            footer=self._stack_only[2:],
        )
        self.listen(self.viewer.dims.events.point, self._show_section)
        self.listen(self.viewer.dims.events.order, self._show_section)
        self.listen(self.session.edited, self._on_layer_edited)

    @property
    def section(self) -> int:
        return clipped_index(self.viewer.dims, self.source)[int(self.axis.value)]

    def prepare(self, lesson: Lesson) -> Callable[[], Any]:
        subject = lesson.subjects[0]
        if self.goal.value is None:
            return partial(aligning.read_stack, subject, self.axis.value)
        return partial(
            aligning.match, subject, Scan(self.goal.value), **values_of(self._map_fields)
        )

    def ready(self, prepared: Any) -> None:
        if isinstance(prepared, Stack):
            self.stack = prepared
            self._fit()
            return
        scan, match = prepared
        self.match_plot.draw_match(match)
        limits = tuple(self.goal.value.contrast_limits)
        self.show_result(
            scan, self.role, previews.matched(scan, match), title="matched", limits=limits
        )
        self.present()
        line = f"Gain {match.gain.mean():.4g}, offset {match.offset.mean():.4g}"
        self.say(f"{line}; {match.clipped:,} values clipped.")

    def clear(self) -> None:
        self.stack = self.alignment = None
        self.command = "align" if self.goal.value is None else "match"
        for part in self._stack_only:
            part.setVisible(self.goal.value is None)
        self.match_plot.setVisible(self.goal.value is not None)
        self.match_plot.empty()
        self.sections.draw(None)
        self.trend.setText("")
        self._show_section()

    def forget_source(self) -> None:
        self.excluded: set[int] = set()
        self.reference: int | None = None
        self._saved: tuple[Path, core.SectionMaps] | None = None

    def staged(self) -> tuple[list[Any], bool]:
        result = self.result(self.role)
        return [self.source, result, None if result is None else self.goal.value], True

    def offer_layers(self) -> None:
        if self.goal.offer([layer for layer in self.layers_of(Image) if not is_result(layer)]):
            self.update_soon()

    def update_result(self) -> None:
        """The layer being matched to has gone."""
        self.started = False
        self.withdraw()
        self.refresh()

    def options(self, sharing: Sharing) -> dict[str, Any]:
        if self.goal.value is not None:
            reference = sharing.file_of(self.goal.value, "reference")
            return values_of(self._map_fields) | {"reference": reference}
        if self._saved is not None:
            return {"maps": str(self._saved[0])}
        options = values_of((*self._fit_fields, self.axis))
        options |= {"exclude": ",".join(map(str, sorted(self.excluded)))} if self.excluded else {}
        return options | ({} if self.reference is None else {"reference": self.reference})

    def adopt(self, options: Mapping[str, Any]) -> None:
        set_quietly((*self._fit_fields, self.axis), options)
        self.forget_source()
        if self.goal.value is None:
            self.excluded = set(parse_numbers(options.get("exclude", ""), int, "exclude"))
            self.reference = options.get("reference")

    def save_corrections(self, path: Path, *, overwrite: bool = False) -> None:
        alignment = self._finished()
        names = alignment.stack.scan.grid.section_names if alignment.maps.axis == 0 else ()
        write = partial(io.save_corrections, maps=alignment.maps, names=names or None)
        self.save(path, write, overwrite=overwrite)

    def save_maps(self, path: Path, *, overwrite: bool = False) -> None:
        write = partial(io.save_section_maps, maps=self._finished().maps)
        self.save(path, write, overwrite=overwrite)

    def apply_maps(self, path: Path) -> None:
        maps = io.load_section_maps(path)
        if self.source is None or self.source.ndim != 3:
            raise core.InputError("Choose a stack of sections first.")
        maps.check_fits(self.source.level_shapes[0][maps.axis], 3 if self.source.rgb else 1)
        self.forget_source()
        self._saved, self.started = (Path(path).absolute(), maps), True
        set_quietly([self.axis], {"axis": maps.axis})
        self.refresh()

    def _finished(self) -> Alignment:
        if self.alignment is None:
            raise core.InputError("Align a stack first.")
        return self.alignment

    def _fit(self) -> None:
        if self.stack is None:
            return
        settings = values_of(self._fit_fields)
        settings |= {"reference": self.reference, "exclude": sorted(self.excluded)}
        work = partial(aligning.align, self.stack, self._saved and self._saved[1], **settings)
        self.save_button.setEnabled(False)
        self.tasks.start("fit", work, self._show, self._on_fit_failed, title="Fitting")

    def _on_fit_failed(self) -> None:
        self.reference = None
        self.give_up()

    def _show(self, alignment: Alignment) -> None:
        self.alignment, scan, maps = alignment, alignment.stack.scan, alignment.maps
        limits = tuple(self.source.contrast_limits)
        self.show_result(scan, self.role, previews.aligned(scan, maps), limits=limits)
        self.present()
        self.sections.draw(alignment)
        self._show_section()
        kept = maps.strong_trend and self._saved is None
        self.trend.setText(f"A slow change of {maps.slow_trend:.0%} is being kept." if kept else "")
        clipped = (
            f"{'' if maps.clipped_is_exact else 'about '}{maps.clipped.sum():,} values clipped"
        )
        fitted = f"{len(maps)} sections aligned; {len(maps.flags)} flagged; {clipped}."
        self.say(fitted if self._saved is None else f"Using the maps in {self._saved[0].name}.")

    def _show_section(self, _: Any = None) -> None:
        dims, live = self.viewer.dims, self.alignment is not None and self.viewer.dims.ndim >= 3
        self._stack_only[2].setEnabled(live)
        self.readout.setText(self.sections.point_at(self.section) if live else "")
        self.exclude.setChecked(live and self.section in self.excluded)
        self.anchor.setChecked(live and self.section == self.reference)
        self.side_view.setChecked(live and dims.ndim - 3 + self.axis.value in dims.displayed)

    def _on_change(self) -> None:
        self._saved = None
        self.slow_change.enabled = self.method.value == "joint"
        if not self.wake():
            return
        if self.goal.value is None:
            self._fit()
        else:
            self.refresh()

    def _on_axis(self) -> None:
        self.forget_source()
        self._on_goal()

    def _on_goal(self) -> None:
        if self.wake():
            self.withdraw()
            self.refresh()

    def _on_layer_edited(self, layer: Any) -> None:
        if layer is self.goal.value:
            self.refresh()

    def _exclude(self) -> None:
        self.excluded ^= {self.section}
        self.reference = None if self.reference in self.excluded else self.reference
        self._on_change()

    def _anchor(self) -> None:
        if not self._finished().stack.before[self.section].any():
            self.anchor.setChecked(False)
            self.complain(f"Section {self.section} is blank, so it cannot be the reference.")
            return
        self.reference = None if self.reference == self.section else self.section
        self.excluded -= {self.section}
        self._on_change()

    def _turn(self) -> None:
        browsed = (self.axis.value + self.side_view.isChecked()) % 3
        show_plane(self.viewer, list(PLANES.values())[browsed])
        self.present()
        self.fit_view_soon()

    def _go_to(self, section: float) -> None:
        if self.alignment is not None:
            go_to_slice(self.viewer.dims, self.source, self.axis.value, section)

    def _ask_for_table(self) -> None:
        if self._finished() and (
            target := dialogs.ask_where_to_save(self, "corrections", dialogs.CSV)
        ):
            self.save_corrections(target.path, overwrite=target.confirmed)

    def _ask_for_maps(self) -> None:
        if self._finished() and (target := dialogs.ask_where_to_save(self, "maps", dialogs.JSON)):
            self.save_maps(target.path, overwrite=target.confirmed)

    def _ask_to_apply(self) -> None:
        if path := dialogs.ask_what_to_open(self, "Apply saved maps", (".json",)):
            self.apply_maps(path)
