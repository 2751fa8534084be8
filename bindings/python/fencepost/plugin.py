"""The pytest plugin: the `kafka` fixture and marker, and what a failing test prints."""

from collections.abc import Generator, Iterator
from datetime import datetime, timezone
from typing import Any

import pytest

from . import Cluster, FencepostError
from .views import Event

_CLUSTER = pytest.StashKey[Cluster]()
_EVENTS_SHOWN = 30


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        "kafka(brokers=3, topics=(), settings=None, topic_config=None, records=None, seed=None, "
        "marker_delay=None): how the cluster of the kafka fixture starts",
    )


@pytest.fixture
def kafka(request: pytest.FixtureRequest) -> Iterator[Cluster]:
    """A Kafka cluster for this test alone. `@pytest.mark.kafka(...)` says how it starts."""
    with _start(request.node) as cluster:
        request.node.stash[_CLUSTER] = cluster
        yield cluster
        del request.node.stash[_CLUSTER]


def _start(test: pytest.Item) -> Cluster:
    options: dict[str, Any] = {}
    # Markers come nearest first, so a test's own wins over its class's and its module's.
    for marker in test.iter_markers("kafka"):
        if marker.args:
            pytest.fail("the kafka marker takes only keywords, such as brokers=1", pytrace=False)
        settings = {**(marker.kwargs.get("settings") or {}), **options.get("settings", {})}
        options = {**marker.kwargs, **options, "settings": settings}
    try:
        return Cluster(**options)
    except FencepostError as error:
        raise pytest.fail.Exception(str(error), pytrace=False) from None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    """Fails a test that passed without meeting its fault, since it proved nothing."""
    yield
    if cluster := item.stash.get(_CLUSTER, None):
        unfired = [
            f"fault {fault['name']!r} never fired: {fault['rule']}"
            for fault in cluster.fault_list()
            if not fault["fired"]
        ]
        if unfired:
            pytest.fail("\n".join(unfired), pytrace=False)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item,
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if report.failed and (cluster := item.stash.get(_CLUSTER, None)):
        report.sections.extend(_sections(cluster))
    return report


def _sections(cluster: Cluster) -> list[tuple[str, str]]:
    try:
        explanations, events = cluster.explain(), cluster.events()
    except FencepostError as error:
        return [("fencepost", str(error))]
    why = "\n".join(f"{each['about']}: {each['text']}" for each in explanations)
    what = "\n".join(_line(event) for event in events[-_EVENTS_SHOWN:])
    return [
        ("fencepost: explanation", why or "Nothing is blocked, and nothing was refused."),
        ("fencepost: last events", what or "Nothing happened."),
    ]


def _line(event: Event) -> str:
    time = datetime.fromtimestamp(event["time"] / 1000, timezone.utc).time()
    return f"{time.isoformat('milliseconds')}  {event['message']}"
