"""The pieces of a snapshot: its columns, its n-grams, its indexes, and the pooling of texts."""
