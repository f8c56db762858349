"""Nearest neighbours: `exact` scans every vector, and `compact` a small copy of them first."""
