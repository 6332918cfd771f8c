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
# A type that has gained this share may be surging. That account costs so much evidence.
SURGING, EXCUSE = 0.08, 3.0
# A type's log odds move by about this much from one export to the next. At this price in evidence,
# any one type may move by any amount.
USUAL_MOVE, ONE_MOVE = 0.3, 5.0
MIN_ROWS = 10
# A type that was due for under a tenth of the rows has replaced the commonest when it TAKES so much
# of them, and the commonest KEEPS less than this part both of that and of its own share.
KEEPS, TAKES = 0.5, 0.35
MIN_BLOCKS, MAX_BLOCKS = 4, 60


def doubt(probabilities: Array, types: Array, usual: Array) -> float:
    """`usual` is the history's mix. A type below zero is one that it never had."""
    replaced = _replaced(probabilities, types)
    probabilities, types = probabilities[types >= 0], types[types >= 0]
    doubts = [_mislabelled(probabilities, types)]
    # In a surge the champion may be wrong about one type in any way, but not about the others.
    seen = np.bincount(types, minlength=len(usual)) / max(len(types), 1)
    for surging in np.flatnonzero(seen > usual + SURGING):
        if len(usual) > 2 and surging != usual.argmax():
            others = np.delete(probabilities[types != surging], surging, axis=1) + 1e-9
            left = types[types != surging]
            doubts.append(_mislabelled(softmax(log(others)), left - (left > surging)) + EXCUSE)
    return max(replaced, min(doubts))


def limit(probabilities: Array, types: Array, usual: Array, rows: int) -> float:
    """The doubt beyond which `rows` labels are set aside, given earlier ones that were sound.

    Where faults come in bursts that no model foresees, sound labels raise more doubt.
    """
    size = min(rows, len(types) // MIN_BLOCKS)
    if size < MIN_ROWS:
        return DOUBTFUL
    ends = range(len(types), size - 1, -size)[:MAX_BLOCKS]
    most = max(doubt(probabilities[at - size : at], types[at - size : at], usual) for at in ends)
    return DOUBTFUL + 2 * max(most, 0) * rows / size


def in_another_mix(probabilities: Array, types: Array) -> tuple[Array, float]:
    """The probabilities moved towards these labels' mix, and the evidence that so doing costs."""
    rows, classes = probabilities.shape
    due = probabilities.sum(axis=0)
    mix = (np.bincount(types, minlength=classes) + 2 * (due + 0.5) / (rows + classes / 2)) + 1e-9
    bias = bias_towards(log(probabilities), mix / mix.sum())
    # The shares that moved least, by their weight of rows, are taken to have stayed.
    bias -= np.quantile(bias, 0.5, weights=np.sqrt(due), method="inverted_cdf")
    sure = np.maximum(due, np.bincount(types, minlength=classes)) * (1 - due / rows)
    prices = np.sort(bias**2 / (USUAL_MOVE**2 + 1 / sure) + np.log1p(USUAL_MOVE**2 * sure)) / 2
    return softmax(log(probabilities) + bias), float(prices[:-1].sum() + min(prices[-1], ONE_MOVE))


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
        mixed_with(np.full(rows, 1 / len({*types})), WRONG_SHARES) - np.log(classes),  # any in use
        mixed_with(probabilities.mean(axis=0)[types], WRONG_SHARES),  # another row's
        mixed_with(their_mix, WRONG_SHARES[3:])
        - np.log1p(np.bincount(types)).sum() / 2,  # shifted codes
    )
    return float(wrong - sound - 1)


def _replaced(probabilities: Array, types: Array) -> float:
    """The number of rows on which a rare or unknown type has taken the commonest one's place."""
    due = np.append(probabilities.mean(axis=0), 0)
    seen = np.bincount(types % len(due), minlength=len(due)) / len(types)
    commonest, taken = due.argmax(), seen[due < 0.1].max()
    replaced = seen[commonest] < KEEPS * min(due[commonest], taken) and taken >= TAKES
    return float(taken * len(types)) if replaced and len(types) >= MIN_ROWS else 0.0
