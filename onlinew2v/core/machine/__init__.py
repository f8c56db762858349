"""What Numba needs to run the core fast: compiling, structs, vector instructions and hashing.

Nothing here knows about words.
"""
