"""Cluster a stream of texts with river, and classify texts with scikit-learn.

The texts are paragraphs of Python's docstrings.
"""

import random

import numpy as np
from river import cluster, preprocessing
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from onlinew2v import Word2Vec
from onlinew2v.datasets import standard_library_prose

texts = list(standard_library_prose())
random.Random(0).shuffle(texts)
model = Word2Vec(pooling="weighted")
model.learn_many(texts[2000:])
texts = texts[:2000]

# Frozen vectors stay where the centres expect them. At length 1, distance follows the cosine,
# and the centres must start at that scale too.
kmeans = cluster.KMeans(n_clusters=6, halflife=0.02, sigma=0.01, seed=1)
pipeline = model.frozen() | preprocessing.Normalizer() | kmeans
for text in texts:
    pipeline.learn_one(text)
sizes = np.bincount([pipeline.predict_one(text) for text in texts], minlength=6)
names = list(model.transform_one(""))
for number, centre in kmeans.centers.items():
    near = model.wv.similar_by_vector([centre[name] for name in names], topn=6)
    print(f"{sizes[number]:4} texts near", [word for word, _ in near])

labels = ["file" in text.lower() for text in texts]
censored = [text.lower().replace("file", "") for text in texts]
embed = FunctionTransformer(model.wv.embed_many)
classifier = make_pipeline(embed, StandardScaler(), LogisticRegression(C=0.1))
scores = cross_val_score(classifier, censored, labels, scoring="roc_auc")
print(f"Is it about files? The cross-validated ROC AUC is {scores.mean():.2f}.")
