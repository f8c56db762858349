"""A read-only HTTP service over published vectors. It needs the `serve` extra."""

from onlinew2v.extras import require

require("fastapi", "serve")
require("prometheus_client", "serve")

from onlinew2v.serve.app import create_app  # noqa: E402

__all__ = ["create_app"]
