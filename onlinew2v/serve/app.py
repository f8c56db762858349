"""A read-only HTTP service over a folder of published vectors."""

import contextlib
import hmac
import os
from collections.abc import AsyncIterator, Callable
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from prometheus_client import CONTENT_TYPE_LATEST
from starlette.types import ASGIApp, Receive, Scope, Send

from onlinew2v import __version__
from onlinew2v.errors import UnknownWordError, Word2VecError
from onlinew2v.serve.metrics import ServerMetrics
from onlinew2v.serve.queries import json_response, query_routes
from onlinew2v.serve.watcher import Watcher
from onlinew2v.storage.atomic import StrPath
from onlinew2v.vectors import WordVectors

MAX_BODY_BYTES = 1 << 20
TOKEN_VARIABLE = "ONLINEW2V_TOKEN"
_PROBES = ("/health", "/ready")  # An orchestrator asks for these without a token.


def token_from_environment() -> str:
    """The bearer token, or an empty string. A secret's file often ends in a newline."""
    return os.environ.get(TOKEN_VARIABLE, "").strip()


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


def _is_authorized(scope: Scope, token: str) -> bool:
    scheme, _, given = dict(scope["headers"]).get(b"authorization", b"").partition(b" ")
    is_right = hmac.compare_digest(given.strip(), os.fsencode(token))
    return not token or (scheme.lower() == b"bearer" and is_right)


def _entrance(app: ASGIApp, watcher: Watcher, token: str) -> ASGIApp:
    """Turn away a request without the token, before its body is read."""

    async def enter(scope: Scope, receive: Receive, send: Send) -> None:
        watcher.start()
        is_open = (
            scope["type"] != "http"
            or _is_authorized(scope, token)
            or scope["path"].removeprefix(scope.get("root_path", "")) in _PROBES
        )
        if is_open:
            return await app(scope, receive, send)
        refusal = json_response({"detail": "send the header Authorization: Bearer TOKEN"}, 401)
        refusal.headers["WWW-Authenticate"] = "Bearer"
        return await refusal(scope, receive, send)

    return enter


def create_app(
    directory: StrPath,
    version: int | None = None,
    *,
    token: str | None = None,
    mapped: bool = False,
) -> FastAPI:
    """An ASGI application that answers from a published folder. It can be mounted in another.

    Until the folder has a version, it waits, and answers queries with status 503.

    Parameters
    ----------
    directory, version, mapped
        See `WordVectors.open`.
    token
        The bearer token that every request but `/health` and `/ready` must carry. By default it is
        taken from `ONLINEW2V_TOKEN`. If it is empty, anyone may ask.

    Examples
    --------
    >>> import tempfile
    >>> from fastapi.testclient import TestClient
    >>> from onlinew2v.serve import create_app
    >>> with tempfile.TemporaryDirectory() as folder, TestClient(create_app(folder)) as client:
    ...     client.get("/ready").status_code
    503
    """
    secret = token_from_environment() if token is None else token
    watcher = Watcher(directory, version, mapped)
    metrics = ServerMetrics(watcher)

    @contextlib.asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        watcher.stop()

    def current() -> WordVectors:
        if watcher.current is None:
            raise HTTPException(503, "no version has been published yet", {"Retry-After": "1"})
        return watcher.current

    # The interactive pages are off because they load their scripts from another site.
    app = FastAPI(
        title="onlinew2v", version=__version__, lifespan=lifespan, docs_url=None, redoc_url=None
    )
    app.add_middleware(_BodyLimit)
    app.add_middleware(_entrance, watcher, secret)
    app.add_middleware(metrics.middleware)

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
    async def health(request: Request) -> Response:
        wv, error = watcher.current, watcher.error
        status = "waiting" if wv is None else "ok" if error is None else "stale"
        return json_response(
            {
                "status": status,
                "version": None if wv is None else wv.version,
                "error": error if _is_authorized(request.scope, secret) else None,  # It has paths.
            }
        )

    @app.get("/ready")
    async def ready() -> Response:
        is_ready, wv = watcher.is_ready, watcher.current
        content = {"ready": is_ready, "version": None if wv is None else wv.version}
        return json_response(content, 200 if is_ready else 503)

    @app.get("/version")
    async def describe() -> Response:
        return json_response(watcher.describe(current()))

    @app.get("/metrics")
    async def scrape() -> Response:
        return Response(metrics.page(), media_type=CONTENT_TYPE_LATEST)

    app.include_router(query_routes(current))
    return app
