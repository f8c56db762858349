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

model = Word2Vec(min_count=1)
model.learn_many(shoppers)


def items(found):
    return [item for item, _ in found]


history = shoppers[0]
earlier, basket = history[:-3], history[-3:]
print(f"like {basket[-1]}:", items(model.wv.most_similar(basket[-1], topn=5)))
print(f"for the basket {basket}:", items(model.wv.recommend(basket, 5, exclude=earlier)))

in_stock = model.wv.index_to_key[::2]
for found in model.wv.recommend(shoppers[1:4], 5, among=in_stock):
    print("in stock, for another shopper:", items(found))
