"""Passes over the whole state: learning a sentence, answering a query, and upkeep in between."""
