"""Classify text as it streams: is a paragraph of Python's docstrings about networking?

The telltale words are taken out of the text, so the answer must come from their company.
"""

import random
import re
import tempfile

from river import evaluate, feature_extraction, linear_model, metrics, optim, preprocessing

from onlinew2v import Word2Vec
from onlinew2v.datasets import standard_library_prose

TELLTALE = re.compile(r"\b(socket|server|http|url|host)\w*", re.IGNORECASE)

texts = list(standard_library_prose())
random.Random(0).shuffle(texts)
dataset = [({"text": TELLTALE.sub("", text)}, bool(TELLTALE.search(text))) for text in texts[:8000]]


def score(name, pipeline):
    print(f"{name:>14}: {evaluate.progressive_val_score(dataset, pipeline, metrics.ROCAUC())}")


with tempfile.TemporaryDirectory() as folder:
    model = Word2Vec()
    model.learn_many(texts[8000:])
    model.save(path := f"{folder}/docstrings.w2v")

    for name, vectors in {
        "new": Word2Vec(on="text"),
        "frozen": Word2Vec(on="text", pretrained=path).frozen(),
        "still learning": Word2Vec(on="text", pretrained=path),
    }.items():
        score(name, vectors | linear_model.LogisticRegression(optim.SGD(0.2)))

    vectors = Word2Vec(on="text", pretrained=path) | preprocessing.Normalizer()
    both = vectors + feature_extraction.TFIDF(on="text")
    score("with TF-IDF", both | linear_model.LogisticRegression(optim.AdaGrad(1)))
