"""The service that an engineer would write without Polytaste: `implicit` ALS, then `pyversity` MMR.

It trains on the store that the POLYTASTE_* settings name, so that both sides serve the same data.

    python benchmarks/glue.py --port 8001
"""

import argparse
from typing import Annotated

import numpy as np
import uvicorn
from fastapi import FastAPI, Query
from implicit.als import AlternatingLeastSquares
from pyversity import Strategy, diversify
from scipy.sparse import csr_matrix
from threadpoolctl import threadpool_limits

from polytaste.settings import Settings
from polytaste.store import snapshot
from polytaste.store.database import Database


def create_app() -> FastAPI:
    with Database.open(Settings()) as database:
        dataset, _ = snapshot.read(database)
    ratings = csr_matrix(dataset.preferences().likes.to_scipy(), dtype=np.float32)
    model = AlternatingLeastSquares(factors=64, iterations=15, random_state=0)
    model.fit(ratings, show_progress=False)
    users = {user_id: index for index, user_id in enumerate(dataset.user_ids)}
    items = dataset.items
    app = FastAPI()

    @app.get("/readyz")
    async def ready():
        return {}

    @app.get("/v1/users/{user_id}/recommendations")
    async def recommend(user_id: str, n: int = 10, lam: Annotated[float, Query(alias="lambda")] = 0.5):
        user = users[user_id]
        candidates, scores = model.recommend(user, ratings[user], N=100)
        chosen = diversify(model.item_factors[candidates], scores, k=n, strategy=Strategy.MMR, diversity=lam)
        picks = zip(candidates[chosen.indices].tolist(), scores[chosen.indices].tolist(), strict=True)
        return {
            "user_id": user_id,
            "items": [{"item_id": items[i].item_id, "title": items[i].title, "score": s} for i, s in picks],
        }

    return app


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--port", type=int, default=8001)
    port = parser.parse_args().port
    # `implicit` asks for one BLAS thread.
    threadpool_limits(1, user_api="blas")
    uvicorn.run(create_app(), host="127.0.0.1", port=port, access_log=False, log_level="warning")
