"""Train in rounds on a Dask cluster.

In a round, each worker trains its copy of the model on its share of the sources. The changes and
the new positions are merged together or not at all, so a lost round is simply read again.
"""

from onlinew2v.stream.cluster.coordinator import ClusterFeeder, round_tokens

__all__ = ["ClusterFeeder", "round_tokens"]
