"""Scalers for one signal, a sample at a time."""

from math import sqrt

from .recursion import INFINITY, advance, fraction, start


class _Signal:
    def __init__(self) -> None:
        self.n = 0
        self._state = start(1)

    @property
    def mean(self) -> float:
        return self._state[2][0][0]


class Welford(_Signal):
    """The count, mean and sample variance of everything seen."""

    def update(self, x: float) -> None:
        """Take one sample. NaN or infinity raises ValueError and changes nothing."""
        self._state = advance(self._state, ([float(x)],), 0.0)
        self.n += 1

    @property
    def var(self) -> float:
        """Divides by n - 1; 0 below two samples."""
        return self._state[2][0][2] * (self.n / (self.n - 1)) if self.n > 1 else 0.0


class EWZScore(_Signal):
    """A causal z-score against an exponentially weighted mean and variance."""

    def __init__(
        self, alpha: float = 0.01, eps: "float | None" = None, warmup: int = 50, clip: float = 16
    ):
        """`eps` is added to the variance. By default it is 1e-6, but at most 1% of the variance."""
        super().__init__()
        self._alpha = fraction("alpha", alpha)
        self._eps_yields = eps is None
        eps = 1e-6 if eps is None else eps
        for name, value in (("eps", eps), ("warmup", warmup)):
            if not 0 <= value < INFINITY:
                raise ValueError("%s is %r; use a finite number, 0 or more" % (name, value))
        if not clip > 0:
            raise ValueError("clip is %r; use a number above 0, or infinity for no limit" % clip)
        self._eps = float(eps)
        self._warmup = max(warmup, 1)
        self._clip = float(clip)

    def transform(self, x: float) -> float:
        """Score `x` against the samples before it, then take it in. 0 during warm-up."""
        mean, mean_rest, var, _, _, _ = self._state[2][0]
        x = float(x)
        # `clip` bounds the score, so a stuck signal may fade for longer before it is a constant.
        self._state = advance(self._state, ([x],), self._alpha, faded=1e-12)
        self.n += 1
        d = x - mean - mean_rest
        if not d or self.n <= self._warmup:
            return 0.0
        eps = min(self._eps, var / 100) if self._eps_yields and var else self._eps
        scale, clip = sqrt(var + eps), self._clip
        z = d / scale if scale else d * INFINITY
        return clip if z > clip else -clip if z < -clip else z

    @property
    def ready(self) -> bool:
        """Whether the latest score was a real one, and not a 0 of the warm-up."""
        return self.n > self._warmup

    @property
    def var(self) -> float:
        return self._state[2][0][2]
