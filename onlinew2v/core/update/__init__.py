"""The one gradient kernel, which every architecture and loss fills in its own way."""
