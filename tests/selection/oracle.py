"""The graded vote, written from its definition. It shares nothing with the package."""

import math
import statistics

import numpy as np


def graded(numbers):
    """Half rank and half value, in standard deviations. None stays None."""

    def standard(values):
        mean, spread = statistics.fmean(values), statistics.pstdev(values)
        return [(value - mean) / spread if spread else 0 for value in values]

    known = [number for number in numbers if number is not None]
    ranks = [sum(other < number for other in known) + sum(other == number for other in known) / 2 for number in known]
    grades = iter(standard([a + min(max(b, -4), 4) for a, b in zip(standard(ranks), standard(known), strict=True)]))
    return [None if number is None else next(grades) for number in numbers]


def distances(points):
    """Between all rows, from one line for each coordinate."""
    total = np.zeros((points.shape[1],) * 2)
    for line in points.astype(float):
        total += np.minimum(np.subtract.outer(line, line) ** 2, 5)
    return total


def shares(voters, weights, labels, values, prior, pseudo_count):
    """What these voters, with these weights, give each class."""
    votes = [pseudo_count * float(share) for share in prior]
    for voter, weight in zip(voters, weights, strict=True):
        votes[labels[voter]] += weight * values[voter]
    return [vote / (sum(weights) + pseudo_count) for vote in votes]


def fading(distance):
    return (1 + distance / 8) ** -8


def bayes_factor(granules, parts, labels, concentration):
    """In nats, predicting each row from the earlier ones of its part, against its granule's shares."""
    total = 0.0
    for row, label in enumerate(labels):
        share = statistics.fmean(other == label for other in labels[granules == granules[row]])
        earlier = labels[:row][(granules[:row] == granules[row]) & (parts[:row] == parts[row])]
        total += math.log((sum(earlier == label) + concentration * share) / (len(earlier) + concentration) / share)
    return total
