"""A small table of plain text, quick enough to refill on every slider move."""

from collections.abc import Sequence
from typing import Any

from qtpy.QtCore import QAbstractTableModel, QItemSelection, QItemSelectionModel, QSize, Qt, Signal
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QAbstractItemView, QTableView

from .forms import wrapped

_Role = Qt.ItemDataRole


class Table(QTableView):
    """Text is in the first column, which may have a swatch and be editable; numbers follow."""

    picked = Signal(list)  # the rows that the user has selected
    renamed = Signal(int, str)

    def __init__(self, tooltip: str, *, editable: bool = False) -> None:
        super().__init__()
        self.cells = _Cells(self, editable)
        self._quiet = False
        self.setModel(self.cells)
        self.setToolTip(wrapped(tooltip))
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setWordWrap(False)
        self.setIconSize(QSize(10, 10))
        self.setMinimumHeight(80)
        self.setStyleSheet(
            "QTableView, QHeaderView { font-size: 8pt; } QHeaderView::section { padding: 1px; }"
        )
        rows, columns = self.verticalHeader(), self.horizontalHeader()
        rows.hide()
        rows.setMinimumSectionSize(12)
        rows.setDefaultSectionSize(19)
        columns.setMinimumSectionSize(30)
        columns.setResizeContentsPrecision(0)
        columns.setStretchLastSection(True)
        self.selectionModel().selectionChanged.connect(self._on_selection)

    def sizeHint(self) -> QSize:
        return QSize(200, 120)

    def fill(
        self, header: Sequence[str], rows: Sequence[Sequence[str]], swatches: Sequence[QColor] = ()
    ) -> None:
        self._quiet = True
        self.cells.replace(header, rows, swatches)
        self._quiet = False
        measure = self.fontMetrics().horizontalAdvance
        for index, texts in enumerate(zip(header, *rows, strict=True)):
            width = min(measure(max(texts, key=len)), 150) + 12 + 16 * bool(swatches and not index)
            self.setColumnWidth(index, width)

    def select(self, rows: Sequence[int], *, reveal: bool = False) -> None:
        """Select rows without a signal."""
        selection, last = QItemSelection(), self.cells.columnCount() - 1
        for row in rows:
            selection.select(self.cells.index(row, 0), self.cells.index(row, last))
        self._quiet = True
        self.selectionModel().select(selection, QItemSelectionModel.SelectionFlag.ClearAndSelect)
        self._quiet = False
        if reveal and rows:
            self.scrollTo(self.cells.index(rows[-1], 0))

    def _on_selection(self, *_: Any) -> None:
        if not self._quiet:
            self.picked.emit([index.row() for index in self.selectionModel().selectedRows()])


class _Cells(QAbstractTableModel):
    def __init__(self, table: Table, editable: bool) -> None:
        super().__init__(table)
        self._renamed, self._editable = table.renamed, editable
        self.header: Sequence[str] = ()
        self.rows: Sequence[Sequence[str]] = ()
        self._swatches: Sequence[QColor] = ()

    def replace(
        self, header: Sequence[str], rows: Sequence[Sequence[str]], swatches: Sequence[QColor]
    ) -> None:
        # A reset would close the editor under the user's hands, so it is kept for a new shape.
        reshaped = header != self.header or len(rows) != len(self.rows)
        if reshaped:
            self.beginResetModel()
        self.header, self.rows, self._swatches = header, rows, swatches
        if reshaped:
            self.endResetModel()
        elif rows:
            self.dataChanged.emit(self.index(0, 0), self.index(len(rows) - 1, len(header) - 1))

    def rowCount(self, _parent: Any = None) -> int:
        return len(self.rows)

    def columnCount(self, _parent: Any = None) -> int:
        return len(self.header)

    def headerData(self, section: int, orientation: Any, role: int = _Role.DisplayRole) -> Any:
        wanted = role == _Role.DisplayRole and orientation == Qt.Orientation.Horizontal
        return self.header[section] if wanted and section < len(self.header) else None

    def data(self, index: Any, role: int = _Role.DisplayRole) -> Any:
        if role in (_Role.DisplayRole, _Role.EditRole):
            return self.rows[index.row()][index.column()]
        if role == _Role.DecorationRole and self._swatches and not index.column():
            return self._swatches[index.row()]
        return None

    def flags(self, index: Any) -> Any:
        flags = Qt.ItemFlag.ItemIsEnabled | Qt.ItemFlag.ItemIsSelectable
        return (
            flags | Qt.ItemFlag.ItemIsEditable if self._editable and not index.column() else flags
        )

    def setData(self, index: Any, value: Any, _role: int = _Role.EditRole) -> bool:
        self._renamed.emit(index.row(), str(value))
        return True
