"""Scalers for rows of numbers, with the interface and the results of ondil's."""

from math import sqrt

from .recursion import INFINITY, NOT_FINITE, NOT_ROWS, advance, as_list, fraction, start

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator
    from typing import Any

    from .recursion import Rows, State


def _plain(values: "Any") -> "Any":
    """Lists and numbers in place of a data frame, an array or a NumPy scalar."""
    if hasattr(values, "to_numpy"):
        values = values.to_numpy()
    return values.tolist() if hasattr(values, "tolist") else values


def _names(X: "Any") -> "list[Any] | None":
    return list(X.columns) if hasattr(X, "columns") else None


def _weights(sample_weight: "Any", count: int) -> "Iterator[float]":
    given = 1.0 if sample_weight is None else _plain(sample_weight)
    weights = [given] * count if isinstance(given, (int, float)) else [_plain(w) for w in given]
    if len(weights) != count:
        raise ValueError("sample_weight has %d values; give %d, one a row" % (len(weights), count))
    for weight in weights:
        if not (isinstance(weight, (int, float)) and 0 <= weight < INFINITY):
            raise ValueError("sample_weight holds %r; use finite numbers, 0 or more" % weight)
    return map(float, weights)


def _finite(rows: "list[Any]", width: int) -> "Rows":
    try:
        copies = [[float(x) for x in as_list(row, width)] for row in rows]
    except TypeError as error:
        raise ValueError(NOT_ROWS % error)
    for row in copies:
        for x in row:
            if not abs(x) < INFINITY:
                raise ValueError(NOT_FINITE % x)
    return copies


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


def _picked(rows: "Rows", chosen: "list[int] | None") -> "Rows":
    return rows if chosen is None else [[row[i] for i in chosen] for row in rows]


def _merged(rows: "Rows", chosen: "list[int] | None", results: "Rows") -> "Rows":
    """`rows`, with the results in place of the chosen columns."""
    if chosen is None:
        return results
    for row, values in zip(rows, results):
        for i, value in zip(chosen, values):
            row[i] = value
    return rows


def _scaled(columns: "list[Any]", rows: "Rows", absolute: bool) -> "Rows":
    out = []
    try:
        for row in rows:
            if type(row) is not list or len(row) != len(columns):
                row = as_list(row, len(columns))
            scores, i = [], 0
            for mean, rest, spread, _, _, _ in columns:
                d = float(row[i]) - mean - rest
                if d - d:  # NaN, unless d is finite
                    raise ValueError(NOT_FINITE % row[i])
                scores.append(d / (spread if absolute else sqrt(spread)) if spread else d)
                i += 1  # noqa: SIM113 (enumerate would cost more than a narrow row)
            out.append(scores)
    except TypeError as error:
        raise ValueError(NOT_ROWS % error)
    return out


class OnlineScaler:
    """Scales columns by their weighted running mean and standard deviation.

    A matrix `X` is a sequence of rows, a NumPy array or a data frame; results are lists. A call
    that raises ValueError has changed nothing.
    """

    def __init__(self, forget: float = 0.0, to_scale: "Any" = True):
        self.forget = fraction("forget", forget)
        self.to_scale = to_scale
        self._absolute = isinstance(self, OnlineMeanAbsoluteDeviationScaler)
        self._state = start(0)
        self._width = -1  # until the first row
        self._chosen: list[int] | None = None
        self._names: list[Any] | None = None  # the first data frame's columns
        self._direct: Any = None  # list, once such an X needs no preparing

    def fit(self, X: "Any", y: "Any" = None, sample_weight: "Any" = None) -> "OnlineScaler":
        """Start afresh from `X`. A row weighs its weight times (1 - forget) ** age."""
        fresh = type(self)(self.forget, self.to_scale)
        rows = fresh._rows(X)
        fresh._take(rows, sample_weight, None)
        if not fresh._state[0]:
            raise ValueError("nothing to fit; give at least one row with a weight above 0")
        self._keep(fresh._fitted(rows, sample_weight), fresh._width, fresh._chosen)
        self._names = _names(X)
        return self

    def update(self, X: "Any", y: "Any" = None, sample_weight: "Any" = None) -> "OnlineScaler":
        """Take in more rows."""
        if type(X) is self._direct and sample_weight is None:
            self._state = advance(self._state, X, self.forget, self._absolute)
        else:
            self._take(X, sample_weight, None)
        return self

    def update_transform(self, X: "Any", y: "Any" = None, sample_weight: "Any" = None) -> "Rows":
        """Take in each row and then scale it, so that no row depends on a later one."""
        out: Rows = []
        if type(X) is self._direct and sample_weight is None:
            self._state = advance(self._state, X, self.forget, self._absolute, out)
        else:
            self._take(X, sample_weight, out)
        return out

    def transform(self, X: "Any") -> "Rows":
        """Scale rows without taking them in."""
        if type(X) is self._direct:
            return _scaled(self._state[2], X, self._absolute)
        whole = self._whole(X)
        scores = _scaled(self._state[2], _picked(whole, self._chosen), self._absolute)
        return _merged(whole, self._chosen, scores)

    def inverse_transform(self, X: "Any") -> "Rows":
        """Undo `transform`."""
        whole = self._whole(X)
        columns = list(zip(self._state[2], self.dispersion_))
        values = [
            [z * (scale or 1.0) + column[1] + column[0] for z, (column, scale) in zip(row, columns)]
            for row in _picked(whole, self._chosen)
        ]
        return _merged(whole, self._chosen, values)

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
            raise ValueError(NOT_ROWS % error)

    def _whole(self, X: "Any") -> "Rows":
        if not self._state[0]:
            raise ValueError("the scaler has seen no data; call fit or update first")
        return _finite(self._rows(X), self._width)

    def _take(self, X: "Any", sample_weight: "Any", out: "Rows | None") -> None:
        state, width, chosen = self._state, self._width, self._chosen
        whole = self._rows(X)
        weights = None if sample_weight is None else _weights(sample_weight, len(whole))
        if not whole:
            return
        if width < 0:
            try:
                width = len(whole[0])
            except TypeError as error:
                raise ValueError(NOT_ROWS % error)
            chosen = _selection(self.to_scale, width)
            state = start(width if chosen is None else len(chosen))
        if chosen is not None:
            whole = _finite(whole, width)
        state = advance(state, _picked(whole, chosen), self.forget, self._absolute, out, weights)
        if out is not None:
            out[:] = _merged(whole, chosen, out)
        if self._width < 0:
            self._names = _names(X)
        self._keep(state, width, chosen)

    def _keep(self, state: "State", width: int, chosen: "list[int] | None") -> None:
        self._state, self._width, self._chosen = state, width, chosen
        self._direct = list if chosen is None and state[0] else None


class OnlineMeanAbsoluteDeviationScaler(OnlineScaler):
    """OnlineScaler with the mean absolute deviation, which outliers inflate less.

    It is exact after `fit`. `update` measures each row against the mean of its time.
    """

    def _fitted(self, rows: "Any", sample_weight: "Any") -> "State":
        """A second pass: the MAD is the running mean of the distances from the final mean."""
        total, total_rest, columns = self._state
        away = (
            [abs(x - column[0] - column[1]) for x, column in zip(row, columns)]
            for row in _picked(_finite(rows, self._width), self._chosen)
        )
        weights = _weights(sample_weight, len(rows))
        distances = advance(start(len(columns)), away, self.forget, True, None, weights)
        exact = [c[:2] + d[:2] + c[4:] if c[2] else c for c, d in zip(columns, distances[2])]
        return total, total_rest, exact
