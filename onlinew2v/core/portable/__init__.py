"""Plain Python that Numba also compiles.

A server imports these without Numba, and so reads text exactly as the trainer did.
"""
