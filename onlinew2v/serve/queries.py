"""The routes that answer queries on vectors."""

import json
from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from pydantic import BaseModel, Field, StrictInt

from onlinew2v.errors import UnknownWordError
from onlinew2v.vectors import WordVectors
from onlinew2v.vectors.shrinkage import DEFAULT_SHRINKAGE

MAX_ITEMS = 1000

Words = Annotated[list[str], Query(max_length=MAX_ITEMS)]


class VectorsRequest(BaseModel):
    words: list[str | StrictInt] = Field(max_length=MAX_ITEMS)


class EmbedRequest(BaseModel):
    texts: list[str | list[str | StrictInt]] = Field(max_length=MAX_ITEMS)


def json_response(content: Any, status: int = 200) -> Response:
    return Response(json.dumps(content), status, media_type="application/json")


def query_routes(current: Callable[[], WordVectors]) -> APIRouter:
    """Each request calls `current` once, and so sees one version."""
    router = APIRouter()

    @router.get("/vector")
    async def vector(word: str) -> Response:
        wv = current()
        return json_response({"version": wv.version, "vector": wv[word].tolist()})

    @router.get("/similarity")
    async def similarity(a: str, b: str) -> Response:
        wv = current()
        return json_response({"version": wv.version, "similarity": wv.similarity(a, b)})

    # The rest can take milliseconds, so they are not `async` and run in threads.
    @router.post("/vectors")
    def vectors(request: VectorsRequest) -> Response:
        wv, found = current(), []
        for word in request.words:
            try:
                found.append(wv[word].tolist())
            except UnknownWordError:
                found.append(None)
        return json_response({"version": wv.version, "vectors": found})

    @router.get("/neighbours")
    def neighbours(
        word: Words,
        minus: Annotated[list[str] | None, Query(max_length=MAX_ITEMS)] = None,
        topn: Annotated[int, Query(ge=1, le=MAX_ITEMS)] = 10,
        shrinkage: float = DEFAULT_SHRINKAGE,
    ) -> Response:
        wv = current()
        found = wv.most_similar(word, minus, topn, shrinkage=shrinkage)
        return json_response({"version": wv.version, "neighbours": found})

    @router.post("/embed")
    def embed(request: EmbedRequest) -> Response:
        wv = current()
        return json_response(
            {"version": wv.version, "vectors": wv.embed_many(request.texts).tolist()}
        )

    return router
