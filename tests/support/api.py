"""Bare HTTP to the stand-in, for tests that look at statuses and headers."""

import time

import jwt
import requests


class Api:
    """Follows no redirect and repeats nothing."""

    def __init__(self, sandbox, token):
        self._sandbox = sandbox
        self._token = token

    def __call__(self, method, path, data=None, *, timeout=30):
        return requests.request(
            method,
            path if path.startswith(self._sandbox.url) else self._sandbox.api_url + path,
            json=data,
            headers={"Authorization": f"Bearer {self._token}"},
            allow_redirects=False,
            timeout=timeout,
        )


def app_jwt(app, *, key=None, **claims):
    now = int(time.time())
    claims = {"iss": str(app.id), "iat": now - 60, "exp": now + 300} | claims
    return jwt.encode(claims, key or app.key, "RS256")


def installation_token(sandbox, installation, **fields):
    app = Api(sandbox, app_jwt(sandbox.app))
    reply = app("POST", f"/app/installations/{installation.id}/access_tokens", fields)
    return reply.json()["token"]
