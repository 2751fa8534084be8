import inspect
import json
import socket
from datetime import timedelta
from urllib.request import ProxyHandler, build_opener

import fencepost
import pytest
from fencepost import Cluster, FencepostError, NeverFired


@pytest.fixture(scope="module")
def openapi():
    with Cluster() as cluster:
        return json.load(
            build_opener(ProxyHandler({})).open(f"{cluster.control_url}/api/openapi.json")
        )


def fields_of(operation, schemas):
    if "requestBody" not in operation:
        return {parameter["name"] for parameter in operation["parameters"]}
    body = operation["requestBody"]["content"]["application/json"]["schema"]
    if "$ref" in body:
        body = schemas[body["$ref"].rpartition("/")[2]]
    return set(body.get("properties", {}))


def test_every_route_is_a_method_that_sends_every_field(openapi, kafka, monkeypatch):
    sent = []

    def record(_, verb, fields):
        sent.append((f"/api/{verb}", {name.replace("_", "-") for name in fields}))
        return dict.fromkeys(["explanations", "events", "faults"], [])

    monkeypatch.setattr("fencepost._controls.call", record)
    routes = {path: route for path, route in openapi["paths"].items() if path != "/health"}
    assert routes
    for path, route in routes.items():
        [operation] = route.values()
        method = getattr(kafka, operation["operationId"].replace("-", "_"))
        method(**dict.fromkeys(inspect.signature(method).parameters))
        assert sent.pop() == (path, fields_of(operation, openapi["components"]["schemas"]))


def test_each_view_has_the_fields_of_an_answer(openapi):
    schemas = openapi["components"]["schemas"].values()
    answers = [set(schema.get("properties", {})) for schema in schemas]
    for _, view in inspect.getmembers(fencepost.views, inspect.isclass):
        assert set(view.__annotations__) in answers, view


@pytest.mark.kafka(topics=["orders"])
def test_controls_change_the_cluster(kafka):
    kafka.move_leader("orders:0", 2)
    kafka.stop(1)
    [partition] = kafka.state()["partitions"]
    assert (partition["leader"], sorted(partition["isr"])) == (2, [2, 3])

    last = kafka.events()[-1]["seq"]
    kafka.create_topic("prices", 2, replicas=1, config={"unclean.leader.election.enable": True})
    assert len(kafka.state()["partitions"]) == 3
    assert kafka.events(after=last)[0]["seq"] > last


@pytest.mark.parametrize("duration", ["1500ms", 1.5, timedelta(seconds=1.5)])
def test_a_duration_is_text_seconds_or_a_timedelta(kafka, duration):
    kafka.clock_pause()
    before = kafka.state()["time"]
    kafka.clock_advance(duration)
    assert kafka.state()["time"] == before + 1500


def test_a_refusal_names_its_cause(kafka):
    with pytest.raises(FencepostError, match="tx-unknown"):
        kafka.fence("tx-unknown")


def test_a_wait_that_runs_out_raises_never_fired(kafka):
    kafka.fault_add("slow", "Produce", delay=0.1)
    with pytest.raises(NeverFired, match="slow"):
        kafka.fault_wait("slow", 0.01)
    kafka.fault_remove("slow")


def test_variables_meant_for_others_change_nothing(monkeypatch):
    monkeypatch.setenv("FENCEPOST_TOPIC", "stray")
    with socket.create_server(("127.0.0.1", 0)) as proxy:
        monkeypatch.setenv("http_proxy", f"http://127.0.0.1:{proxy.getsockname()[1]}")
        with Cluster() as kafka:
            assert kafka.state()["partitions"] == []


def test_a_setting_without_effect_is_a_warning():
    with pytest.warns(UserWarning, match="num.io.threads"):
        Cluster(settings={"num.io.threads": 2}).close()


def test_a_closed_cluster_says_so():
    with Cluster() as kafka:
        pass
    with pytest.raises(FencepostError, match="does not answer"):
        kafka.state()
