"""The numeric core: state and kernels, no I/O.

`scan`, `ngrams` and `pooling` are plain Python that Numba can also compile, so that a server
without Numba reads text exactly as the trainer did. Every other module here imports Numba.
"""
