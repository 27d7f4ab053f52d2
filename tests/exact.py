"""The constrained program in exact fractions, by trying every λ at which two items swap."""

from fractions import Fraction
from itertools import combinations, pairwise

EPSILON = Fraction(1, 10**6)


def exact(value):
    """A number as it is written."""
    return Fraction(str(value))


def rerank(scores, pressure=None, c=0.5, alpha=0.5, relevant=20, mainstream=None, budget=None):
    r = [exact(score) for score in scores]
    given = sorted(range(len(r)), key=lambda i: -r[i])
    caps = [Fraction(1)] * len(r)
    if pressure is not None:
        s = [max(exact(x), EPSILON) if exact(x) > exact(c) else EPSILON for x in pressure]
        low, high = (1 / sum(1 / s[i] for i in part) for part in (given, given[:relevant]))
        caps = [(low + exact(alpha) * (high - low)) / each for each in s]
    m = [exact(each) for each in mainstream or [0] * len(r)]

    def fill(price):
        weights, left = [0] * len(r), Fraction(1)
        for i in sorted(given, key=lambda i: price * m[i] - r[i]):
            weights[i] = min(caps[i], left)
            left -= weights[i]
        return weights

    def spent(weights):
        return sum(w * each for w, each in zip(weights, m, strict=True))

    weights, price, relaxed = fill(0), 0, False
    if budget is not None and spent(weights) > exact(budget):
        slopes = {(r[i] - r[j]) / (m[i] - m[j]) for i, j in combinations(given, 2) if m[i] != m[j]}
        swaps = sorted({0, *(slope for slope in slopes if slope > 0)})
        least = spent(fill(swaps[-1] + 1))
        relaxed, limit = least > exact(budget), max(least, exact(budget))
        for price, following in pairwise([*swaps, swaps[-1] + 1]):
            after = fill((price + following) * Fraction(1, 2))
            if spent(after) <= limit:
                share = (limit - spent(after)) / (spent(weights) - spent(after)) if spent(weights) > limit else 0
                weights = [b + share * (a - b) for a, b in zip(weights, after, strict=True)]
                break
            weights = after
    order = sorted(given, key=lambda i: (-weights[i], price * m[i] - r[i]))
    return order, [float(weight) for weight in weights], relaxed
