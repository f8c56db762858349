"""Learn from text one sentence at a time, query, save, and go on."""

import tempfile
from pathlib import Path

from onlinew2v import Word2Vec
from onlinew2v.datasets import standard_library_prose

model = Word2Vec(min_count=5, replay=2)
for sentence in standard_library_prose():
    model.learn_one(sentence)

print("near 'socket':", [word for word, _ in model.wv.most_similar("socket", topn=5)])
print(model.stats)

with tempfile.TemporaryDirectory() as folder:
    model.save(Path(folder, "model.w2v"))
    resumed = Word2Vec.load(Path(folder, "model.w2v"))
resumed.learn_many(["a websocket is a socket over an http connection"] * 5)
print("near 'websocket':", [word for word, _ in resumed.wv.most_similar("websocket", topn=5)])
