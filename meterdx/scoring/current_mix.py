"""Moves a model's probabilities to today's mix of faults."""

import numpy as np

from meterdx.scoring.probability import Array, log, of_types, shares, softmax

# A change is looked for at every distance from this many rows up, each a tenth beyond the last.
NEAREST_CHANGE = 150
STEP = 1.1
# Prior chances: that the mix changed within the recent rows, and that a given type took part.
CHANGED = 0.3
TAKES_PART = 0.3
BLOCK_ROWS = 50
# Short blocks show bursts, and long ones a mix that wanders.
BLOCKS = (BLOCK_ROWS, 300)
# A sudden change has this log likelihood ratio, and this much of it for each row on its short side.
SURE, LARGE = 20.0, 0.03
MAX_CHANGES = 3
FLOOR_PARTS = np.array([0, 0.3, 0.5, 0.7, 0.85, 0.95])
LEARNED_WEIGHT = 0.1
RISEN = 2.0

# Some rows' probabilities and their fault types, in date order.
Labelled = tuple[Array, Array]


def bias_towards(scores: Array, mix: Array, weight: Array | None = None) -> Array:
    """The bias under which the rows' mean probabilities are `mix`."""
    powers = softmax(scores)
    weight = np.ones(len(scores)) if weight is None else weight
    factor = np.ones(len(mix))
    for _ in range(200):
        mean = factor * ((weight / (powers @ factor)) @ powers) / weight.sum()
        factor *= mix / np.maximum(mean, 1e-300)
        if np.abs(mean / mix - 1).max() < 1e-3:
            break
    return np.asarray(np.log(factor / factor.max()))


def follow_mix(probabilities: Array, types: Array, offset: Array) -> Array:
    """The bias that carries probabilities over a change in the mix, for rows in date order.

    Every point at which the mix may have changed is weighed by its evidence. So a steady fleet
    gets almost no bias, and a new or surging type the share that it has had since it began.
    """
    rows, classes = probabilities.shape
    if rows < 2 * NEAREST_CHANGE:
        return np.zeros(classes)
    scores = log(probabilities) + offset
    expected, observed = softmax(scores)[::-1], np.eye(classes)[types][::-1]
    steps = np.arange(np.log((rows - BLOCK_ROWS) / NEAREST_CHANGE) / np.log(STEP))
    lengths = (NEAREST_CHANGE * STEP**steps).astype(int)
    seen, due = (each.cumsum(axis=0)[lengths - 1] for each in (observed, expected))
    lasting = _without_burst(np.pad(observed.cumsum(axis=0), ((1, 0), (0, 0))), lengths, due)
    all_seen, all_due = observed.sum(axis=0) - seen + lasting, expected.sum(axis=0)
    seen = lasting

    gain = _gain(seen, due, all_seen, all_due)
    # Schwarz's price for one more rate, on as many records as decide it.
    price = np.log1p(np.minimum(np.maximum(seen, due), all_due - due) / 4) / 2
    dispersion = np.maximum(*(_dispersion(observed - expected, expected, n) for n in BLOCKS))
    odds = gain / dispersion - price + _logit(TAKES_PART)
    support = np.logaddexp(0, odds).sum(axis=1) + classes * np.log(1 - TAKES_PART)
    belief = softmax(np.append(support + _logit(CHANGED) - np.log(len(lengths)), 0))[:-1]

    # The types that took part have their own rate, and the others share what is left.
    took_part = np.exp(odds - np.logaddexp(0, odds))
    moved, stayed = took_part * (seen + 0.5), (1 - took_part) * due + 1e-9
    left = np.maximum(lengths - moved.sum(axis=1), 1e-9) / stayed.sum(axis=1)
    ratios = (moved + stayed * left[:, None]) / (due + 1e-9)
    ratio = belief @ ratios + 1 - belief.sum()
    newest = scores[-int(belief @ lengths + (1 - belief.sum()) * rows) :]
    mix = softmax(newest).mean(axis=0) * ratio + 1e-9
    return bias_towards(newest, mix / mix.sum())


def unexplained(recent: Labelled, past: Labelled, start: int) -> tuple[Array, Array]:
    """A floor under the types that have jumped up, and the bias that keeps the mix as it is.

    A surge may have a cause that no attribute shows. It then strikes all meters alike, not those
    that were prone to that fault. The rows from `start` on say how much is of that kind:
    `past` ones out of time, and `recent` ones, which the model has learned, with far less weight.
    """
    probabilities, types = recent
    classes = probabilities.shape[1]
    risen = shares(types[start:], classes) > RISEN * shares(types[:start], classes)

    def with_floor(said: Array, mix: Array, part: float) -> tuple[Array, Array]:
        floor = part * mix * risen
        return floor, bias_towards(log(said), (mix - floor) / (1 - floor.sum()))

    def fit(rows: Labelled, part: float) -> float:
        said, since = (each[start - len(types) :] for each in rows)
        floor, bias = with_floor(said, shares(since, classes), part)
        said = (1 - floor.sum()) * softmax(log(said) + bias) + floor
        return float(log(of_types(said, since)).sum())

    fits = [fit(past, part) + LEARNED_WEIGHT * fit(recent, part) for part in FLOOR_PARTS]
    now = probabilities[start:]
    return with_floor(now, now.mean(axis=0), softmax(np.array(fits)) @ FLOOR_PARTS)


def sudden_changes(types: Array, offset: Array) -> dict[int, Array]:
    """The rows at which the mix jumped beyond doubt, each with the types that took part.

    They are found by binary segmentation, the newest segment first.
    """
    rows, classes = offset.shape
    observed = np.eye(classes, dtype=np.float32)[types]
    expected = softmax(log(shares(types, classes)) + offset)
    dispersion = _dispersion(observed - expected, expected, BLOCK_ROWS)
    seen, due = (
        np.pad(each.cumsum(axis=0, dtype=float), ((1, 0), (0, 0))) for each in (observed, expected)
    )
    found: dict[int, Array] = {}
    segments = [(0, rows)]
    while segments and len(found) < MAX_CHANGES:
        start, end = segments.pop()
        margin = NEAREST_CHANGE * 2 // 3
        if not len(
            cuts := np.arange(start + margin, end - margin, max((end - start) // 20_000, 1))
        ):
            continue
        own_seen, own_due = seen[start : end + 1] - seen[start], due[start : end + 1] - due[start]
        before, due_after = own_seen[cuts - start], own_due[-1] - own_due[cuts - start]
        after = _without_burst(own_seen[-1] - own_seen[::-1], end - cuts, due_after)
        gain = _gain(after, due_after, before + after, own_due[-1])
        best = gain.sum(axis=1).argmax()
        cut, sure = int(cuts[best]), gain[best] / dispersion
        if sure.sum() > SURE and gain[best].sum() > LARGE * min(cut - start, end - cut):
            found[cut] = sure > min(SURE / 4, sure.max() / 2)
            segments += [(start, cut), (cut, end)]
    return found


def _without_burst(so_far: Array, lengths: Array, due: Array) -> Array:
    """Each type's count in the newest rows, from running counts that start at 0 with the newest.

    A large rise counts only as far as each third of its rows shows it. One day's burst, or one
    small mislabelled export, says little about tomorrow.
    """
    thirds = np.diff(so_far[np.outer(np.arange(4), lengths) // 3], axis=0)
    seen = so_far[lengths]
    even = 3 * thirds.min(axis=0) + 1.5 * np.sqrt(seen)
    return np.where(seen > RISEN * due, np.clip(even, due, seen), seen)


def _gain(seen: Array, due: Array, all_seen: Array, all_due: Array) -> Array:
    """The Poisson log likelihood ratio for some rows having a rate of their own."""

    def fit(seen: Array, due: Array) -> Array:
        return np.asarray(seen * (log(seen) - log(due)))

    return np.asarray(fit(seen, due) + fit(all_seen - seen, all_due - due) - fit(all_seen, all_due))


def _logit(chance: float) -> float:
    return float(np.log(chance / (1 - chance)))


def _dispersion(errors: Array, expected: Array, block: int) -> Array:
    """Per type, how much more counts vary than chance allows, as when faults come in bursts.

    Steps between neighbouring blocks show it. The largest step is left out: it may be the change.
    """
    starts = np.arange(0, len(errors), block)
    error, due = np.add.reduceat(errors, starts), np.add.reduceat(expected, starts)
    if len(starts) < 3:
        return np.ones(errors.shape[1])
    size = np.maximum(due, due + error)
    steps = np.sort(np.diff(error, axis=0) ** 2, axis=0)[:-1].sum(axis=0)
    return np.asarray(np.maximum(steps / ((size[1:] + size[:-1]).sum(axis=0) + 1), 1))
