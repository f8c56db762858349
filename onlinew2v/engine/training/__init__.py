"""The pieces of a `Trainer`: its empty state, losses, lookups, schedule, threads and positions."""
