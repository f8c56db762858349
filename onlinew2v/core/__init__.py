"""The numeric core: state and kernels, with no I/O.

Each folder imports only from those before it: `machine`, `portable`, `parts`, `update`, `state.py`
and `passes`.
"""
