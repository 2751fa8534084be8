"""The `fencepost serve` process."""

import json
import os
import subprocess
import tempfile
import warnings
from collections.abc import Iterable, Mapping
from contextlib import ExitStack, suppress
from importlib import metadata
from typing import IO

from ._controls import Controls
from ._http import Duration, FencepostError, Settings, spell, spell_settings

Topics = Mapping[str, int] | Iterable[str]

_DYING_SECONDS = 5
_LAST_LINES = 10


class Cluster(Controls):
    """A running cluster on free loopback ports. It ends with `close`, or with this process.

    `topics` maps names to numbers of partitions, or lists `NAME[:PARTITIONS]`. `settings` holds
    Kafka's broker settings, and `transaction.version`. `topic_config` maps topics to their own
    settings, and `records` to the records file that each starts with.
    """

    bootstrap_servers: str
    """The value for a client's `bootstrap.servers`."""

    def __init__(
        self,
        *,
        brokers: int = 3,
        topics: Topics = (),
        settings: Settings | None = None,
        topic_config: Mapping[str, Settings] | None = None,
        records: Mapping[str, str | os.PathLike[str]] | None = None,
        seed: int | None = None,
        marker_delay: Duration | None = None,
    ) -> None:
        flags = [
            ("brokers", brokers),
            ("seed", seed),
            ("marker-delay", spell(marker_delay)),
            *(("topic", topic) for topic in _spell_topics(topics)),
            *(("set", f"{name}={value}") for name, value in spell_settings(settings).items()),
            *(("records", f"{topic}={os.fspath(file)}") for topic, file in (records or {}).items()),
            *(
                ("topic-config", f"{topic}:{name}={value}")
                for topic, config in (topic_config or {}).items()
                for name, value in spell_settings(config).items()
            ),
        ]
        with ExitStack() as resources:
            self._log = resources.enter_context(tempfile.TemporaryFile("a+", encoding="utf-8"))
            given = [f"--{name}={value}" for name, value in flags if value is not None]
            self._process = resources.enter_context(_serve(given, self._log))
            # Closing its input is not enough while a forked child holds a copy of the pipe.
            resources.callback(self._process.kill)
            assert self._process.stdout is not None
            if not (line := self._process.stdout.readline()):
                raise FencepostError(f"the cluster did not start: {self._logged()}")
            for complaint in self._logged().splitlines():
                warnings.warn(complaint.removeprefix("warning: "), stacklevel=2)
            self._resources = resources.pop_all()
        ready = json.loads(line)
        self.bootstrap_servers = ready["bootstrap"]
        self.control_url = ready["control"]

    def _logged(self) -> str:
        self._log.seek(0)
        return self._log.read().strip()

    def _last_words(self) -> str:
        # It closes its ports a moment before it says why.
        with suppress(subprocess.TimeoutExpired):
            if self._process.wait(_DYING_SECONDS) > 0 and not self._log.closed:
                return "\n".join(self._logged().splitlines()[-_LAST_LINES:])
        return ""

    def close(self) -> None:
        """Ends the cluster, and returns once its ports are closed."""
        self._resources.close()

    def __enter__(self) -> "Cluster":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<fencepost.Cluster {self.bootstrap_servers}, page at {self.control_url}>"


def _serve(flags: list[str], log: IO[str]) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        [_binary(), "serve", "--port=0", "--json", "--until-stdin-closes", *flags],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=log,
        # Each of these variables stands for a flag, and was meant for some other cluster.
        env={k: v for k, v in os.environ.items() if not k.startswith("FENCEPOST_")},
        # Ctrl-C in a debugger must not reach it.
        start_new_session=True,
    )


def _spell_topics(topics: Topics) -> Iterable[str]:
    if isinstance(topics, Mapping):
        return [f"{name}:{partitions}" for name, partitions in topics.items()]
    return [topics] if isinstance(topics, str) else topics


def _binary() -> str:
    """`$FENCEPOST_BINARY`, or the one installed with this package, which need not be on PATH."""
    if chosen := os.environ.get("FENCEPOST_BINARY"):
        return chosen
    for file in metadata.files("fencepost") or []:
        if file.name == "fencepost":
            return str(file.locate())
    raise FencepostError("this package was installed without its binary; set FENCEPOST_BINARY")
