"""The pieces of a snapshot: its columns, its n-grams, and the pooling of texts."""
