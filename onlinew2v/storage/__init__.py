"""Files: the msgpack container, checkpoints, published vectors and word2vec formats."""
