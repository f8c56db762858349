"""The parts of a model's state, one to a module: vocabulary, sketch, matrices, tree and others."""
