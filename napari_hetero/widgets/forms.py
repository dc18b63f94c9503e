"""Controls: magicgui fields made from the core's parameters, layer choosers and buttons."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from magicgui import widgets
from qtpy.QtCore import Qt, Signal
from qtpy.QtWidgets import (
    QAbstractButton,
    QAbstractSpinBox,
    QBoxLayout,
    QCheckBox,
    QComboBox,
    QHBoxLayout,
    QLabel,
    QMenu,
    QPushButton,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

from ..core.parameters import Parameter

_LABEL_WIDTH = 64


def field(parameter: Parameter[Any], on_change: Callable[[], object], kind: str = "") -> Any:
    """A slider, a list of choices, or the magicgui widget `kind`, with the parameter's help."""
    options: dict[str, Any]
    if parameter.choices:
        options = {"choices": [(label, value) for value, label in parameter.choices.items()]}
        options |= {"orientation": "horizontal"} if kind == "RadioButtons" else {}
        kind = kind or "ComboBox"
    else:
        options = {"min": parameter.low, "max": parameter.high}
        options |= {} if isinstance(parameter.default, int) else {"step": 0.01}
        kind = kind or ("Slider" if isinstance(parameter.default, int) else "FloatSlider")
    widget = getattr(widgets, kind)(
        value=parameter.default, name=parameter.name, label=parameter.label, **options
    )
    widget.tooltip = wrapped(parameter.help)
    widget.native.setToolTip(widget.tooltip)  # for a slider, this covers its number too
    widget.native.setObjectName(parameter.name)
    if kind == "ComboBox":
        _let_shrink(widget.native)
    if kind.endswith("Slider"):
        widget.native.findChild(QAbstractSpinBox).setFixedWidth(44)
    widget.changed.connect(lambda _: on_change())
    return widget


def values_of(fields: Iterable[Any]) -> dict[str, Any]:
    return {
        one.name: round(one.value, 4) if isinstance(one.value, float) else one.value
        for one in fields
    }


def set_quietly(fields: Iterable[Any], values: Mapping[str, Any]) -> None:
    for one in fields:
        if one.name in values:
            with one.changed.blocked():
                one.value = values[one.name]


def wrapped(tooltip: str) -> str:
    """Qt wraps a tooltip only if it is markup. Never for users' text."""
    return f"<p>{tooltip}</p>"


def button(
    text: str, tooltip: str, action: Callable[[], object], *, toggle: bool = False
) -> QPushButton:
    control = QPushButton(text)
    control.setCheckable(toggle)
    _wire(control, tooltip, action)
    return control


def check_box(
    text: str, tooltip: str, action: Callable[[], object], *, on: bool = False
) -> QCheckBox:
    control = QCheckBox(text)
    control.setChecked(on)
    _wire(control, tooltip, action)
    return control


def note(text: str = "") -> QLabel:
    """Wrapped plain text: a name in it is never read as markup."""
    label = QLabel(text)
    label.setTextFormat(Qt.TextFormat.PlainText)
    label.setWordWrap(True)
    label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
    return label


def row(*items: Any) -> QWidget:
    """Side by side. A field gets its label, as does a (label, widget) pair; None is a gap."""
    return _box(QHBoxLayout(), items)


def column(*items: Any) -> QWidget:
    return _box(QVBoxLayout(), items)


def _box(layout: QBoxLayout, items: Sequence[Any]) -> QWidget:
    box = QWidget()
    box.setLayout(layout)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(4)
    for item in items:
        if isinstance(item, widgets.Widget):
            item = item.label, item.native
        if item is None:
            layout.addStretch(1)
        elif isinstance(item, tuple):
            label = QLabel(item[0])
            label.setMinimumWidth(0 if layout.count() else _LABEL_WIDTH)
            label.setToolTip(item[1].toolTip())
            layout.addWidget(label)
            layout.addWidget(item[1], 1)
        else:
            policy = item.sizePolicy().verticalPolicy()
            layout.addWidget(item, int(policy == QSizePolicy.Policy.Expanding))
    grows = any(layout.stretch(index) for index in range(layout.count()))
    if grows and isinstance(layout, QVBoxLayout):
        box.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Expanding)
    return box


def _wire(control: QAbstractButton, tooltip: str, action: Callable[[], object]) -> None:
    control.setToolTip(wrapped(tooltip))
    control.clicked.connect(lambda *_: action())


def _let_shrink(box: QComboBox) -> None:
    """A long name must not widen the dock."""
    box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
    box.setMinimumContentsLength(4)


class LayerChoice(QComboBox):
    """One layer, or one of some `fixed` entries, given as {value: text}."""

    chosen = Signal()

    def __init__(self, tooltip: str, fixed: Mapping[Any, str] | None = None) -> None:
        super().__init__()
        self._fixed = dict(fixed or {})
        self._values: list[Any] = []
        self.setToolTip(wrapped(tooltip))
        _let_shrink(self)
        self.offer([])
        self.currentIndexChanged.connect(self.chosen)

    @property
    def value(self) -> Any:
        return self._values[self.currentIndex()] if self.currentIndex() >= 0 else None

    @value.setter
    def value(self, value: Any) -> None:
        self.setCurrentIndex(self._values.index(value))

    def offer(self, layers: Sequence[Any], choose: Any = None) -> bool:
        """List `layers` without a signal, keeping the choice if possible. Tell if it changed."""
        before = self.value
        self._values = [*self._fixed, *layers]
        wanted = before if choose is None else choose
        self.blockSignals(True)
        self.clear()
        self.addItems([*self._fixed.values(), *(layer.name for layer in layers)])
        self.setCurrentIndex(self._values.index(wanted) if wanted in self._values else 0)
        self.blockSignals(False)
        return self.value is not before


class LayerPicks(QPushButton):
    """Any number of layers, ticked in a menu."""

    chosen = Signal()

    def __init__(self, tooltip: str) -> None:
        super().__init__()
        self.value: tuple[Any, ...] = ()
        self._layers: list[Any] = []
        self._menu = QMenu(self)
        self._menu.triggered.connect(self._on_ticked)
        self.setMenu(self._menu)
        self.setToolTip(wrapped(tooltip))
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.offer([])

    def offer(self, layers: Sequence[Any], choose: Sequence[Any] | None = None) -> bool:
        """List `layers` without a signal, keeping the ticks if possible. Tell if they changed."""
        before, self._layers = self.value, list(layers)
        self.value = tuple(one for one in layers if one in (before if choose is None else choose))
        self._menu.clear()
        for layer in layers:
            action = self._menu.addAction(layer.name.replace("&", "&&"))
            action.setCheckable(True)
            action.setChecked(layer in self.value)
        self._describe()
        return self.value != before

    def _on_ticked(self) -> None:
        ticks = zip(self._layers, self._menu.actions(), strict=True)
        self.value = tuple(layer for layer, action in ticks if action.isChecked())
        self._describe()
        self.chosen.emit()

    def _describe(self) -> None:
        count = len(self.value)
        self.setEnabled(bool(self._layers))
        self.setText(f"{count} other image{'s' * (count > 1)}" if count else "No other image")
