"""Classify text as it streams: is a paragraph of Python's docstrings about networking?

The telltale words are taken out of the text, so the answer must come from their company.
"""

import random
import re

from river import evaluate, linear_model, metrics, preprocessing

from onlinew2v import Word2Vec
from onlinew2v.datasets import standard_library_prose

TELLTALE = re.compile(r"\b(socket|server|http|url|host)\w*", re.IGNORECASE)

texts = list(standard_library_prose())
random.Random(0).shuffle(texts)
dataset = [({"text": TELLTALE.sub("", text)}, bool(TELLTALE.search(text))) for text in texts[:8000]]

pretrained = Word2Vec(on="text", replay=2)
pretrained.learn_many(texts[8000:])

for name, vectors in {
    "new": Word2Vec(on="text"),
    "frozen": pretrained.frozen(),
    "still learning": pretrained,
}.items():
    pipeline = vectors | preprocessing.StandardScaler() | linear_model.LogisticRegression()
    print(f"{name:>14}: {evaluate.progressive_val_score(dataset, pipeline, metrics.ROCAUC())}")
