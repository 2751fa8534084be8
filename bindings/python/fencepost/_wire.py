"""Calls to the control port."""

import json
from contextlib import closing
from datetime import timedelta
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from typing import Any
from urllib.parse import urlsplit

Duration = str | float | timedelta
"""Text such as `"90s"` or `"8d"`, a number of seconds, or a timedelta."""

PATIENCE_SECONDS = 60


class FencepostError(Exception):
    """The cluster did not start, refused a control, or has stopped."""


class NeverFired(FencepostError):
    """The time ran out while waiting for a fault to fire."""


def spell(duration: Duration | None) -> str | None:
    if duration is None or isinstance(duration, str):
        return duration
    seconds = duration.total_seconds() if isinstance(duration, timedelta) else duration
    return f"{seconds * 1e6:.0f}us"


def call(control: str, verb: str, fields: dict[str, object]) -> Any:
    """Posts the fields that have a value to `/api/VERB`, and gives the answer."""
    __tracebackhide__ = True
    body = {name.replace("_", "-"): value for name, value in fields.items() if value is not None}
    # A wait is ended by the cluster, after as long as the caller chose.
    timeout = None if "timeout" in body else PATIENCE_SECONDS
    # Not urllib, which would send loopback requests to $http_proxy.
    with closing(HTTPConnection(urlsplit(control).netloc, timeout=timeout)) as connection:
        try:
            connection.request("POST", f"/api/{verb}", json.dumps(body))
            response = connection.getresponse()
            answer = json.load(response)
        except (OSError, HTTPException) as error:
            raise FencepostError(f"the cluster at {control} does not answer: {error}") from None
    if response.status == HTTPStatus.OK:
        return answer
    failure = NeverFired if response.status == HTTPStatus.REQUEST_TIMEOUT else FencepostError
    raise failure(answer["error"])
