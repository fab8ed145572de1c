"""The detector as docs/machines.md describes it, in float64. Logs are in octaves."""

from dataclasses import dataclass

import numpy as np

FLOOR = 0.07**2


@dataclass(eq=False)
class State:
    mean: np.ndarray
    variance: np.ndarray
    rows: int = 1
    stay: int = 0


def logs(values):
    return np.sign(values) * np.log2(1 + 2 * np.abs(values))


def limit(count, sensitivity=1):
    return count + (3 * count**0.5 + 7) / sensitivity**2


def steady_rows(levels, per_second):
    spans = np.array([max(round(0.6 * per_second), 1), max(round(2.4 * per_second), 2)])
    averages, last, jitter = np.full(2, -99.0), -99, 0
    for level in levels:
        jitter += (min(abs(level - last), 4 * jitter + 0.06) - jitter) / 32
        jumped, last = abs(level - averages[0]) > max(0.6, 3 * jitter), level
        averages = np.full(2, level) if jumped else averages + (level - averages) / spans
        yield not jumped and np.ptp(averages) <= max(0.06, jitter)


def learn(x, strengths, per_second):
    """The states of rows that never fill all twelve slots with lasting ones, quietest first."""
    states, noise, near = [], np.full(x.shape[1], 0.04), limit(x.shape[1])
    alike = min(1.5 * near, 3 * (near - x.shape[1]))
    lasting = max(round(3 * per_second), 2)
    for index, steady in enumerate(steady_rows(x[:, strengths].mean(1), per_second)):
        if not steady:
            continue
        row = x[index]
        noise = noise + (np.minimum((row - x[index - 1]) ** 2 / 2, 4 * noise + 0.01) - noise) / 16
        far = [((row - s.mean) ** 2 / s.variance).sum() for s in states]
        if min(far, default=np.inf) <= max(1.5 * near, 2.5 * len(row)):
            state = states[np.argmin(far)]
            state.rows += 1
            before, state.mean = row - state.mean, state.mean + (row - state.mean) / state.rows
            square = before * (row - state.mean) + FLOOR
            state.variance = state.variance + (square - state.variance) / (state.rows + 4)
        else:
            if len(states) == 12:
                states.remove(min((s for s in states if s.stay < lasting), key=lambda s: s.rows))
            states.append(state := State(row, noise + FLOOR))
        for other in list(states):
            if other.stay < lasting:
                other.stay = other.stay + 1 if other is state else max(other.stay - 1, 0)
            apart = (other.mean - state.mean) ** 2
            twins = (apart / np.minimum(other.variance, state.variance)).sum() < alike
            if state.rows % 8 == 0 and other is not state and twins:
                weights = np.array([state.rows, other.rows]) / (state.rows + other.rows)
                state.variance = weights @ [state.variance, other.variance] + weights.prod() * apart
                state.mean = weights @ [state.mean, other.mean]
                state.rows, state.stay = state.rows + other.rows, state.stay + other.stay
                states.remove(other)
    taken = sum(s.rows for s in states)
    kept = [s for s in states if s.stay >= lasting or s.rows >= taken / 20]
    widened = [State(s.mean, s.variance * (1 + 4 / (s.rows + 3))) for s in kept]
    return sorted(widened, key=lambda s: s.mean[strengths].sum())


def scores(x, states, strengths, sensitivity=1):
    """Each row's nearest state and score."""
    leeway, far = min(0.2 / sensitivity, 0.4), []
    for state in states:
        away, weights = x - state.mean, strengths / state.variance
        gain = (away.clip(-1, 1) @ weights / weights.sum()).clip(-leeway, leeway)
        far.append(((away - np.outer(gain, strengths)) ** 2 / state.variance).sum(1))
    return np.argmin(far, 0), np.sqrt(np.min(far, 0) / limit(x.shape[1], sensitivity))


def alarms(scores, hold_rows, levels=None, span=1, loudest=0):
    """With `levels`, a start or a stop takes five spans off the time held."""
    tally, standing, found, averages = 0, False, [], np.zeros(2)
    for index, score in enumerate(scores):
        if score > 1 and not standing and levels is not None:
            steps = np.array([levels[index], score]) - averages
            averages += np.where(bool(tally) & (abs(steps) < [0.3, score / 2]), steps / span, steps)
            marks = np.array([averages[0], -averages[0], -np.log2(averages[1])])
            if not tally:
                records, falls = marks, 0
            knocked = tally and steps[0] <= -0.3 and -records[1] < loudest and falls < 2 * span
            if knocked:
                records[0], falls = marks[0], falls + 1
            new = marks > records + [0.1, 0.1, np.log2(1.25)]
            new[0] &= averages[0] < loudest + 0.1
            records, tally = (
                np.where(new, marks, records),
                max(tally - 5 * span * (new.any() or knocked), 0),
            )
        tally = min(tally + 1, hold_rows) if score > 1 else max(tally - 0.5, 0)
        standing = tally == hold_rows or (standing and tally > 0)
        found.append(standing)
    return np.array(found)
