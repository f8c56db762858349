"""Judge vectors: against people's ratings, against analogies, or against their past."""

from onlinew2v.evaluate.benchmarks import (
    Benchmark,
    Score,
    analogy,
    read_benchmark,
    recall,
    similarity,
)
from onlinew2v.evaluate.drift import Drift, drift
from onlinew2v.evaluate.gates import BenchmarkGate, DriftGate
from onlinew2v.evaluate.toy import toy_vectors

__all__ = [
    "Benchmark",
    "BenchmarkGate",
    "Drift",
    "DriftGate",
    "Score",
    "analogy",
    "drift",
    "read_benchmark",
    "recall",
    "similarity",
    "toy_vectors",
]
