"""A read-only HTTP service over a folder of published vectors."""

import asyncio
import contextlib
import json
import logging
from collections.abc import AsyncIterator, Callable
from typing import Annotated, Any

from onlinew2v import __version__
from onlinew2v.errors import UnknownWordError, Word2VecError
from onlinew2v.extras import require
from onlinew2v.storage.atomic import StrPath
from onlinew2v.vectors import WordVectors

require("fastapi", "serve")
from fastapi import FastAPI, HTTPException, Query, Request, Response  # noqa: E402
from fastapi.exceptions import RequestValidationError  # noqa: E402
from pydantic import BaseModel, Field, StrictInt  # noqa: E402

logger = logging.getLogger("onlinew2v")

MAX_BODY_BYTES = 1 << 20
MAX_ITEMS = 1000
_POLL_SECONDS = 0.1

Words = Annotated[list[str], Query(max_length=MAX_ITEMS)]


class VectorsRequest(BaseModel):
    words: list[str | StrictInt] = Field(max_length=MAX_ITEMS)


class EmbedRequest(BaseModel):
    texts: list[str | list[str | StrictInt]] = Field(max_length=MAX_ITEMS)


def _json(content: Any, status: int = 200) -> Response:
    return Response(json.dumps(content), status, media_type="application/json")


class _BodyLimit:
    """Counts the bytes as they arrive, since a client need not declare their number."""

    def __init__(self, app: Callable[..., Any]) -> None:
        self._app = app

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        size = 0

        async def receive_within_limit() -> Any:
            nonlocal size
            message = await receive()
            size += len(message.get("body", b""))
            if size > MAX_BODY_BYTES:
                raise HTTPException(413, f"a request may have at most {MAX_BODY_BYTES:,} bytes")
            return message

        await self._app(scope, receive_within_limit, send)


class _Watcher:
    def __init__(self, wv: WordVectors) -> None:
        self._wv = wv
        self.current = wv.snapshot()  # A request reads this once, and so sees one version.
        self.error: str | None = None

    async def follow(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            try:
                await asyncio.to_thread(self._wv.refresh)
                self.error = None
            except (Word2VecError, OSError) as error:
                if self.error != str(error):
                    logger.error("%s; still serving version %s", error, self._wv.version)
                self.error = str(error)
            if self._wv.version != self.current.version or self.error is None:
                self.current = self._wv.snapshot()


def create_app(directory: StrPath, version: int | None = None) -> FastAPI:
    """An ASGI application that follows `directory`, or stays at `version`."""
    watcher = _Watcher(WordVectors.open(directory, version))

    @contextlib.asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        task = asyncio.create_task(watcher.follow())
        yield
        task.cancel()

    # The interactive pages are off because they load their scripts from another site.
    app = FastAPI(
        title="onlinew2v", version=__version__, lifespan=lifespan, docs_url=None, redoc_url=None
    )
    app.add_middleware(_BodyLimit)

    @app.exception_handler(Word2VecError)
    async def explain(_: Request, error: Word2VecError) -> Response:
        return _json({"detail": str(error)}, 404 if isinstance(error, UnknownWordError) else 422)

    @app.exception_handler(RequestValidationError)
    async def explain_without_echo(_: Request, error: RequestValidationError) -> Response:
        problems = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:3])
        return _json({"detail": "; ".join(problems)}, 422)

    @app.get("/health")
    async def health() -> Response:
        status = "ok" if watcher.error is None else "stale"
        return _json({"status": status, "version": watcher.current.version, "error": watcher.error})

    @app.get("/version")
    async def describe() -> Response:
        wv = watcher.current
        return _json({"version": wv.version, "words": len(wv), "vector_size": wv.vector_size})

    @app.get("/vector")
    async def vector(word: str) -> Response:
        wv = watcher.current
        return _json({"version": wv.version, "vector": wv[word].tolist()})

    @app.get("/similarity")
    async def similarity(a: str, b: str) -> Response:
        wv = watcher.current
        return _json({"version": wv.version, "similarity": wv.similarity(a, b)})

    # The rest can take milliseconds, so they are not `async` and run in threads.
    @app.post("/vectors")
    def vectors(request: VectorsRequest) -> Response:
        wv, found = watcher.current, []
        for word in request.words:
            try:
                found.append(wv[word].tolist())
            except UnknownWordError:
                found.append(None)
        return _json({"version": wv.version, "vectors": found})

    @app.get("/neighbours")
    def neighbours(
        word: Words,
        minus: Annotated[list[str] | None, Query(max_length=MAX_ITEMS)] = None,
        topn: Annotated[int, Query(ge=1, le=MAX_ITEMS)] = 10,
    ) -> Response:
        wv = watcher.current
        return _json({"version": wv.version, "neighbours": wv.most_similar(word, minus, topn)})

    @app.post("/embed")
    def embed(request: EmbedRequest) -> Response:
        wv = watcher.current
        return _json({"version": wv.version, "vectors": wv.embed_many(request.texts).tolist()})

    return app
