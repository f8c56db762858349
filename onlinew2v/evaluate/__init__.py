"""Judge vectors: against people's ratings, against analogies, or against their past."""

from onlinew2v.evaluate.benchmarks import Score, analogy, read_benchmark, recall, similarity
from onlinew2v.evaluate.drift import Drift, drift

__all__ = ["Drift", "Score", "analogy", "drift", "read_benchmark", "recall", "similarity"]
