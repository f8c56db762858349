"""Python's side of the core: building the state, feeding it, reading it and editing it."""
