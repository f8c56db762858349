"""Recommend items from purchase sequences.

Usage: recommend_items.py [FILE], with one shopper's item ids per line. Without a file, it makes up
shoppers who each keep to one aisle of a hundred items.
"""

import random
import sys
from pathlib import Path

from onlinew2v import Word2Vec

if sys.argv[1:]:
    shoppers = [line.split() for line in Path(sys.argv[1]).read_text().splitlines() if line.strip()]
else:
    rng = random.Random(0)
    aisles = (rng.randrange(1, 50) * 100 for _ in range(10_000))
    shoppers = [[aisle + rng.randrange(100) for _ in range(6)] for aisle in aisles]

# A short window learns what is bought next; the whole sequence, what is bought by the same people.
for question, window in (("bought next", 3), ("bought together", None)):
    model = Word2Vec(window=window, min_count=1, replay=10, ns_exponent=1)
    model.learn_many(shoppers)
    item = shoppers[0][0]
    print(f"{question} with {item}:", [other for other, _ in model.wv.most_similar(item, topn=5)])

basket = shoppers[0][:3]
print(f"for the basket {basket}:", [other for other, _ in model.wv.most_similar(basket, topn=5)])
