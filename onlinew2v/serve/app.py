"""A read-only HTTP service over a folder of published vectors."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator, Callable
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError

from onlinew2v import __version__
from onlinew2v.errors import UnknownWordError, Word2VecError
from onlinew2v.serve.queries import json_response, query_routes
from onlinew2v.storage.atomic import StrPath
from onlinew2v.vectors import WordVectors

logger = logging.getLogger("onlinew2v")

MAX_BODY_BYTES = 1 << 20
_POLL_SECONDS = 0.1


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
        return json_response(
            {"detail": str(error)}, 404 if isinstance(error, UnknownWordError) else 422
        )

    @app.exception_handler(RequestValidationError)
    async def explain_without_echo(_: Request, error: RequestValidationError) -> Response:
        problems = (f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()[:3])
        return json_response({"detail": "; ".join(problems)}, 422)

    @app.get("/health")
    async def health() -> Response:
        status = "ok" if watcher.error is None else "stale"
        return json_response(
            {"status": status, "version": watcher.current.version, "error": watcher.error}
        )

    @app.get("/version")
    async def describe() -> Response:
        wv = watcher.current
        return json_response(
            {"version": wv.version, "words": len(wv), "vector_size": wv.vector_size}
        )

    app.include_router(query_routes(lambda: watcher.current))
    return app
