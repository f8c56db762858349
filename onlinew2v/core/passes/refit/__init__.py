"""The kernels of a refit. `engine/training/refitting.py` has the algorithm that they serve."""
