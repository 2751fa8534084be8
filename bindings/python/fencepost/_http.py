"""Calls to the control port."""

import json
from collections.abc import Mapping, Sequence
from contextlib import closing
from datetime import timedelta
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from typing import Any
from urllib.parse import urlsplit

Duration = str | float | timedelta
"""Text such as `"90s"` or `"8d"`, a number of seconds, or a timedelta."""

Settings = Mapping[str, str | int | float | bool]

Records = str | Sequence[Mapping[str, object]]
"""The text of a `--records` file, or its records, such as `[{"key": "a", "value": {"id": 1}}]`."""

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


def spell_settings(settings: Settings | None) -> dict[str, str]:
    return {
        name: str(value).lower() if isinstance(value, bool) else str(value)
        for name, value in (settings or {}).items()
    }


class Client:
    control_url: str
    """Where the HTTP controls and the page are."""

    def _call(self, path: str, /, **fields: object) -> Any:
        """Posts the fields that have a value, and gives the answer."""
        __tracebackhide__ = True
        body = {name.replace("_", "-"): it for name, it in fields.items() if it is not None}
        # A wait is ended by the cluster, after as long as the caller chose.
        timeout = None if "timeout" in body else PATIENCE_SECONDS
        # Not urllib, which would send loopback requests to $http_proxy.
        connection = HTTPConnection(urlsplit(self.control_url).netloc, timeout=timeout)
        with closing(connection):
            try:
                connection.request("POST", path, json.dumps(body, ensure_ascii=False).encode())
                response = connection.getresponse()
                answer = json.load(response)
            except (OSError, HTTPException) as error:
                why = self._last_words() or error
                message = f"the cluster at {self.control_url} does not answer: {why}"
                raise FencepostError(message) from None
        if response.status == HTTPStatus.OK:
            return answer
        failure = NeverFired if response.status == HTTPStatus.REQUEST_TIMEOUT else FencepostError
        raise failure(answer["error"])

    def _last_words(self) -> str:
        """Why the cluster ended, if it did so by itself."""
        raise NotImplementedError
