"""One user's random candidates, with everything also as dense arrays for literal versions of the formulas."""

import numpy as np

from polytaste_models import Rows
from polytaste_models.retrieval.candidates import Candidates

SIZE, BASE, TASTES, LIKES = 40, 30, 6, 20


class RandomCandidates:
    def __init__(self, random):
        self.s = np.sort(random.random(SIZE).astype(np.float32))[::-1].copy()
        self.w = (random.random((SIZE, TASTES)) * (random.random((SIZE, TASTES)) < 0.35)).astype(np.float32)
        self.sub = (random.random((SIZE, TASTES)) * (random.random((SIZE, TASTES)) < 0.4)).astype(np.float32)
        self.p = random.dirichlet(np.ones(TASTES)).astype(np.float32)
        items, tastes = np.arange(SIZE, dtype=np.int32), np.arange(TASTES, dtype=np.int32)
        evidence, categories = Rows.from_dense(self.sub), Rows.from_dense(self.w)
        self.candidates = Candidates(items, self.s, BASE, LIKES, tastes, self.p, evidence, categories)
