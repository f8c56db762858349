"""From a source's bytes to sentences: framing, formats, and the stages that records pass."""
