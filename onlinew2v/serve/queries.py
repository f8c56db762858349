"""The routes that answer queries on vectors."""

import json
from collections.abc import Callable
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from pydantic import BaseModel, ConfigDict, Field, StrictInt
from pydantic_core import to_json

from onlinew2v.errors import SettingsError, UnknownWordError
from onlinew2v.vectors import WordVectors
from onlinew2v.vectors.recommending import DEFAULT_RECENCY, RECOMMENDING_SHRINKAGE
from onlinew2v.vectors.shrinkage import DEFAULT_SHRINKAGE

MAX_ITEMS = 1000
MAX_RECOMMENDATIONS = 100_000  # In one answer.

Tokens = list[str | StrictInt]
Words = Annotated[list[str], Query(max_length=MAX_ITEMS)]
OptionalWords = Annotated[list[str] | None, Query(max_length=MAX_ITEMS)]
Count = Annotated[int, Query(ge=1, le=MAX_ITEMS)]


class VectorsRequest(BaseModel):
    words: Tokens = Field(max_length=MAX_ITEMS)


class EmbedRequest(BaseModel):
    texts: list[str | Tokens] = Field(max_length=MAX_ITEMS)


class RecommendRequest(BaseModel):
    """The arguments of `WordVectors.recommend` for many baskets."""

    model_config = ConfigDict(extra="forbid")  # A misspelled `exclude` must not be ignored.

    baskets: list[Tokens] = Field(max_length=MAX_ITEMS)
    topn: int = Field(10, ge=1, le=MAX_ITEMS)
    exclude: Tokens | list[Tokens] | None = None
    among: Tokens | None = None
    recency: float = DEFAULT_RECENCY
    shrinkage: float = RECOMMENDING_SHRINKAGE


def json_response(content: Any, status: int = 200) -> Response:
    return Response(json.dumps(content), status, media_type="application/json")


def _vectors_response(wv: WordVectors, vectors: list[Any]) -> Response:
    """Pydantic writes numbers ten times as fast as `json`, but cannot write every word."""
    content = to_json({"version": wv.version, "vectors": vectors})
    return Response(content, media_type="application/json")


async def _refuse_unknown_parameters(request: Request) -> None:
    """FastAPI ignores them, so a misspelled `minus` would give another query's answer."""
    known = [parameter.alias for parameter in request.scope["route"].dependant.query_params]
    if unknown := request.query_params.keys() - known:
        choices = ", ".join(known) or "none"
        raise SettingsError(f"there is no parameter {min(unknown)[:40]!r}; this takes {choices}")


def query_routes(current: Callable[[], WordVectors]) -> APIRouter:
    """Each request calls `current` once, and so sees one version."""
    router = APIRouter(dependencies=[Depends(_refuse_unknown_parameters)])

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
        return _vectors_response(wv, found)

    @router.get("/neighbours")
    def neighbours(
        word: Words,
        minus: OptionalWords = None,
        topn: Count = 10,
        shrinkage: float = DEFAULT_SHRINKAGE,
    ) -> Response:
        wv = current()
        found = wv.most_similar(word, minus, topn, shrinkage=shrinkage)
        return json_response({"version": wv.version, "neighbours": found})

    @router.post("/embed")
    def embed(request: EmbedRequest) -> Response:
        wv = current()
        return _vectors_response(wv, wv.embed_many(request.texts).tolist())

    @router.get("/recommend")
    def recommend(
        item: Words,
        topn: Count = 10,
        exclude: OptionalWords = None,
        among: OptionalWords = None,
        recency: float = DEFAULT_RECENCY,
        shrinkage: float = RECOMMENDING_SHRINKAGE,
    ) -> Response:
        wv = current()
        found = wv.recommend(
            item, topn, exclude=exclude, among=among, recency=recency, shrinkage=shrinkage
        )
        return json_response({"version": wv.version, "recommendations": found})

    @router.post("/recommend")
    def recommend_for_many(request: RecommendRequest) -> Response:
        if len(request.baskets) * request.topn > MAX_RECOMMENDATIONS:
            raise SettingsError(f"baskets times `topn` may be at most {MAX_RECOMMENDATIONS:,}")
        wv, options = current(), dict(request)
        found = wv.recommend(options.pop("baskets"), **options)
        return json_response({"version": wv.version, "recommendations": found})

    return router
