"""Scalers for rows of numbers, with the interface and the results of ondil's."""

from math import sqrt

from .recursion import INFINITY, advance, fraction, start

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from .recursion import State

    Rows = list[list[float]]

_NOT_ROWS = "X must be rows of numbers (%s); pass a single row as [row]"
_WRONG_WIDTH = "a row has %d values; give %d, like the first"


def _plain(values: "Any") -> "Any":
    """Lists and numbers in place of a data frame, an array or a NumPy scalar."""
    if hasattr(values, "to_numpy"):
        values = values.to_numpy()
    return values.tolist() if hasattr(values, "tolist") else values


def _names(X: "Any") -> "list[Any] | None":
    return list(X.columns) if hasattr(X, "columns") else None


def _weights(sample_weight: "Any", count: int) -> "list[float]":
    given = 1.0 if sample_weight is None else _plain(sample_weight)
    weights = [given] * count if isinstance(given, (int, float)) else [_plain(w) for w in given]
    if len(weights) != count:
        raise ValueError("sample_weight has %d values; give %d, one a row" % (len(weights), count))
    for weight in weights:
        if not (isinstance(weight, (int, float)) and 0 <= weight < INFINITY):
            raise ValueError("sample_weight holds %r; use finite numbers, 0 or more" % weight)
    return [float(weight) for weight in weights]


def _finite(row: "Any") -> "list[float]":
    values = [float(x) for x in row]
    for x in values:
        if not abs(x) < INFINITY:
            raise ValueError("cannot scale %r; give finite numbers" % x)
    return values


def _selection(to_scale: "Any", width: int) -> "list[int] | None":
    """The indices of the columns to scale, or None for all."""
    to_scale = _plain(to_scale)
    if isinstance(to_scale, bool):
        return None if to_scale else []
    if isinstance(to_scale, int):
        raise ValueError("to_scale is %d; use True, False or a list of indices" % to_scale)
    items = [_plain(item) for item in to_scale]
    if len(items) == width and all(isinstance(item, bool) for item in items):
        return [i for i in range(width) if items[i]]
    if all(type(item) is int and -width <= item < width for item in items):
        if len({item % width for item in items}) == len(items):
            return items
    raise ValueError(
        "to_scale is %r; use a bool, %d bools or distinct indices below %d" % (items, width, width)
    )


class OnlineScaler:
    """Scales columns by their weighted running mean and standard deviation.

    A matrix `X` is a sequence of rows, a NumPy array or a data frame; results are lists. A call
    that raises ValueError has changed nothing.
    """

    _absolute = False

    def __init__(self, forget: float = 0.0, to_scale: "Any" = True):
        self.forget = fraction("forget", forget)
        self.to_scale = to_scale
        self._state = start(0)
        self._width = -1  # until the first row
        self._chosen: list[int] | None = None
        self._names: list[Any] | None = None  # the first data frame's columns

    def fit(self, X: "Any", y: "Any" = None, sample_weight: "Any" = None) -> "OnlineScaler":
        """Start afresh from `X`. A row weighs its weight times (1 - forget) ** age."""
        fresh = type(self)(self.forget, self.to_scale)
        rows = fresh._rows(X)
        fresh._take(rows, sample_weight, None)
        if not fresh._state[0]:
            raise ValueError("nothing to fit; give at least one row with a weight above 0")
        self._state = fresh._fitted(rows, sample_weight)
        self._width, self._chosen, self._names = fresh._width, fresh._chosen, _names(X)
        return self

    def update(self, X: "Any", y: "Any" = None, sample_weight: "Any" = None) -> "OnlineScaler":
        """Take in more rows."""
        self._take(X, sample_weight, None)
        return self

    def update_transform(self, X: "Any", y: "Any" = None, sample_weight: "Any" = None) -> "Rows":
        """Take in each row and then scale it, so that no row depends on a later one."""
        out: Rows = []
        self._take(X, sample_weight, out)
        return out

    def transform(self, X: "Any") -> "Rows":
        return self._apply(X, False)

    def inverse_transform(self, X: "Any") -> "Rows":
        return self._apply(X, True)

    @property
    def mean_(self) -> "list[float]":
        return [column[0] for column in self._state[2]]

    @property
    def dispersion_(self) -> "list[float]":
        """The spread of each scaled column. Where it is 0, scaling divides by 1."""
        return [column[2] if self._absolute else sqrt(column[2]) for column in self._state[2]]

    def _fitted(self, rows: "Any", sample_weight: "Any") -> "State":
        return self._state

    def _rows(self, X: "Any") -> "Any":
        names = _names(X)
        if names and self._names and names != self._names:
            raise ValueError("X has columns %r; give %r, in that order" % (names, self._names))
        try:
            return list(_plain(X))
        except TypeError as error:
            raise ValueError(_NOT_ROWS % error)

    def _take(self, X: "Any", sample_weight: "Any", out: "Rows | None") -> None:
        state, width, chosen = self._state, self._width, self._chosen
        try:
            rows = X if type(X) is list else self._rows(X)
            weights = None if sample_weight is None else iter(_weights(sample_weight, len(rows)))
            for row in rows:
                if len(row) != width:
                    if width >= 0:
                        raise ValueError(_WRONG_WIDTH % (len(row), width))
                    width = len(row)
                    chosen = _selection(self.to_scale, width)
                    state = start(width if chosen is None else len(chosen))
                weight = 1.0 if weights is None else next(weights)
                scores: Any = None if out is None else []
                if chosen is not None:
                    whole = _finite(row)
                    row = [whole[i] for i in chosen]
                state = advance(state, row, weight, self.forget, self._absolute, scores)
                if out is not None:
                    if chosen is not None:
                        for i, score in zip(chosen, scores):
                            whole[i] = score
                        scores = whole
                    out.append(scores)
        except TypeError as error:
            raise ValueError(_NOT_ROWS % error)
        self._state = state
        if width != self._width:
            self._width, self._chosen, self._names = width, chosen, _names(X)

    def _apply(self, X: "Any", inverse: bool) -> "Rows":
        if not self._state[0]:
            raise ValueError("the scaler has seen no data; call fit or update first")
        try:
            rows = [_finite(row) for row in self._rows(X)]
        except TypeError as error:
            raise ValueError(_NOT_ROWS % error)
        chosen = range(self._width) if self._chosen is None else self._chosen
        columns = list(zip(chosen, self._state[2], [s or 1.0 for s in self.dispersion_]))
        for row in rows:
            if len(row) != self._width:
                raise ValueError(_WRONG_WIDTH % (len(row), self._width))
            for i, (mean, rest, _, _), scale in columns:
                row[i] = row[i] * scale + rest + mean if inverse else (row[i] - mean - rest) / scale
        return rows


class OnlineMeanAbsoluteDeviationScaler(OnlineScaler):
    """OnlineScaler with the mean absolute deviation, which outliers inflate less.

    It is exact after `fit`. `update` measures each row against the mean of its time.
    """

    _absolute = True

    def _fitted(self, rows: "Any", sample_weight: "Any") -> "State":
        """A second pass: the MAD is the running mean of the distances from the final mean."""
        total, total_rest, columns = self._state
        distances = start(len(columns))
        for row, weight in zip(rows, _weights(sample_weight, len(rows))):
            values = _finite(row)
            if self._chosen is not None:
                values = [values[i] for i in self._chosen]
            away = [abs(x - column[0] - column[1]) for x, column in zip(values, columns)]
            distances = advance(distances, away, weight, self.forget, True)
        return total, total_rest, [c[:2] + d[:2] for c, d in zip(columns, distances[2])]
