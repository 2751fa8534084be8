import os
import socket
from datetime import timedelta

import pytest
from fencepost import Cluster, FencepostError, NeverFired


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


def test_a_cluster_that_ended_by_itself_says_why(tmp_path, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        ready = f'{{"bootstrap": "", "control": "http://127.0.0.1:{closed.getsockname()[1]}"}}'
        binary, cue = tmp_path / "fencepost", tmp_path / "cue"
        os.mkfifo(cue)
        binary.write_text(f"#!/bin/sh\necho '{ready}'; cat '{cue}' >&2; exit 2\n")
        binary.chmod(0o700)
        monkeypatch.setenv("FENCEPOST_BINARY", str(binary))
        with Cluster() as kafka, pytest.raises(FencepostError, match="a broken invariant"):
            cue.write_text("error: a broken invariant")
            kafka.state()


def test_records_go_in_and_come_out(tmp_path):
    file = tmp_path / "prices.jsonl"
    file.write_text('{"key": "a", "value": "1"}')
    config = {"prices": {"cleanup.policy": "compact"}}
    with Cluster(records={"prices": file}, topic_config=config) as kafka:
        kafka.produce("prices", [{"key": "a", "value": {"é": 2}}], transaction="open")
        assert [record["value"] for record in kafka.consume("prices")] == ["1"]
        kafka.end_transaction("fencepost-ctl", "commit")
        kafka.compact("prices")
        kafka.produce("copy", kafka.consume("prices"))
        assert [record["value"] for record in kafka.consume("copy")] == ['{"é": 2}']
