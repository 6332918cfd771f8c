"""How far some labels look mislabelled, given the champion's probabilities for their faults.

Sound labels may come in any mix, and one fault type may surge for reasons that no attribute shows.
Mislabelled ones are partly drawn without regard to the fault. The doubt is the log of the ratio
between the evidence for those two accounts.
"""

import numpy as np

from meterdx.scoring.current_mix import bias_towards
from meterdx.scoring.probability import Array, log, of_types, softmax

# Sound labels reach this doubt less than once in 400 times.
DOUBTFUL = 6.0
WRONG_SHARES = np.array([0.2, 0.3, 0.45, 0.6, 0.8, 1.0])
SURGE_SHARES = np.array([0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.55, 0.7])
# A type with this share of the rows may be surging. That account costs so much evidence.
SURGING, EXCUSE = 0.1, 3.0
MIN_ROWS = 10
# The commonest type has been replaced when it keeps less than this part of its share, while a type
# that was due for under a tenth of the rows has at least this much of them.
KEEPS, TAKES = 0.25, 0.35
MIN_BLOCKS, MAX_BLOCKS = 4, 60


def doubt(probabilities: Array, types: Array) -> float:
    """A type below zero is one that the champion does not know."""
    replaced = _replaced(probabilities, types)
    probabilities, types = probabilities[types >= 0], types[types >= 0]
    doubts = [_mislabelled(probabilities, types)]
    # In a surge the champion may be wrong about one type in any way, but not about the others.
    classes, due = probabilities.shape[1], probabilities.sum(axis=0)
    for surging in np.flatnonzero(np.bincount(types) > SURGING * len(types)):
        if classes > 2 and surging != due.argmax():
            others = np.delete(probabilities[types != surging], surging, axis=1) + 1e-9
            left = types[types != surging]
            doubts.append(_mislabelled(softmax(log(others)), left - (left > surging)) + EXCUSE)
    return max(replaced, min(doubts))


def limit(probabilities: Array, types: Array, rows: int) -> float:
    """The doubt beyond which `rows` labels are set aside, given earlier ones that were sound.

    Where faults come in bursts that no model foresees, sound labels raise more doubt.
    """
    size = min(rows, len(types) // MIN_BLOCKS)
    if size < MIN_ROWS:
        return DOUBTFUL
    ends = range(len(types), size - 1, -size)[:MAX_BLOCKS]
    usual = max(doubt(probabilities[end - size : end], types[end - size : end]) for end in ends)
    return DOUBTFUL + 2 * max(usual, 0) * rows / size


def in_another_mix(probabilities: Array, types: Array) -> tuple[Array, float]:
    """The probabilities moved towards these labels' mix, and the evidence that so doing costs."""
    rows, classes = probabilities.shape
    due = probabilities.sum(axis=0)
    mix = (np.bincount(types, minlength=classes) + 2 * (due + 0.5) / (rows + classes / 2)) + 1e-9
    bias = bias_towards(log(probabilities), mix / mix.sum())
    bias -= np.median(bias)
    # Under a Laplace prior on each type's bias, which lets a single type vanish or surge.
    price = np.minimum(np.abs(bias), 4).sum() + np.log1p(np.sort(due)[:-1]).sum() / 2
    return softmax(log(probabilities) + bias), float(price)


def _mislabelled(probabilities: Array, types: Array) -> float:
    rows, classes = probabilities.shape
    if rows < MIN_ROWS:
        return 0.0
    # No single label is taken to be impossible.
    probabilities = 0.998 * probabilities + 0.002 / classes
    own = of_types(probabilities, types)

    def mixed_with(other: Array, shares: Array) -> float:
        fits = log(np.outer(1 - shares, own) + np.outer(shares, other)).sum(axis=1)
        return float(np.logaddexp.reduce(fits) - np.log(len(shares)))

    moved, price = in_another_mix(probabilities, types)
    surge = max(mixed_with(types == each, SURGE_SHARES) for each in np.unique(types))
    sound = max(log(own).sum(), log(of_types(moved, types)).sum() - price, surge - np.log(classes))
    their_mix = np.bincount(types)[types] / rows
    wrong = max(
        mixed_with((1 - own) / (classes - 1), WRONG_SHARES),  # any other type
        mixed_with(np.full(rows, 1 / classes), WRONG_SHARES),  # any type
        mixed_with(probabilities.mean(axis=0)[types], WRONG_SHARES),  # another row's
        mixed_with(their_mix, WRONG_SHARES[3:]) - price,  # shifted codes
    )
    return float(wrong - sound - 1)


def _replaced(probabilities: Array, types: Array) -> float:
    """The number of rows on which a rare or unknown type has taken the commonest one's place."""
    due = np.append(probabilities.mean(axis=0), 0)
    seen = np.bincount(types % len(due), minlength=len(due)) / len(types)
    commonest, taken = due.argmax(), seen[due < 0.1].max()
    replaced = seen[commonest] < KEEPS * due[commonest] and taken >= TAKES
    return float(taken * len(types)) if replaced and len(types) >= MIN_ROWS else 0.0
