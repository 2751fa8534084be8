"""Every `ctl` verb as a method, with the verb's name and order of arguments."""

from collections.abc import Mapping
from typing import Any, Literal, cast

from ._wire import Duration, call, spell
from .views import Event, Explanation, Fault, State

Settings = Mapping[str, str | int | float | bool]


def spell_settings(settings: Settings | None) -> dict[str, str]:
    return {
        name: str(value).lower() if isinstance(value, bool) else str(value)
        for name, value in (settings or {}).items()
    }


class Controls:
    """Ids, groups, topics and clients may contain `*`. A refusal raises `FencepostError`."""

    control_url: str
    """Where the HTTP controls and the page are."""

    def _call(self, verb: str, /, **fields: object) -> Any:
        __tracebackhide__ = True
        return call(self.control_url, verb, fields)

    def state(self) -> State:
        """What the cluster holds."""
        return cast(State, self._call("state"))

    def explain(self) -> list[Explanation]:
        """Why anything is blocked or was refused."""
        return cast(list[Explanation], self._call("explain")["explanations"])

    def events(self, *, after: int = 0) -> list[Event]:
        """What happened since the event whose `seq` is `after`, oldest first."""
        return cast(list[Event], self._call("events", after=after)["events"])

    def fence(self, transactional_id: str) -> None:
        """Lets a rival take a transactional id, aborting its open transaction."""
        self._call("fence", transactional_id=transactional_id)

    def expire_transaction(self, transactional_id: str) -> None:
        """Times out an open transaction now."""
        self._call("expire-transaction", transactional_id=transactional_id)

    def expire_id(self, transactional_id: str) -> None:
        """Forgets a transactional id that has no open transaction."""
        self._call("expire-id", transactional_id=transactional_id)

    def expire_producer(self, topic: str, *, producer_id: int | None = None) -> None:
        """Makes `TOPIC` or `TOPIC:PARTITION` forget one idle producer, or all of them."""
        self._call("expire-producer", topic=topic, producer_id=producer_id)

    def set_epoch(self, transactional_id: str, epoch: int) -> None:
        """Raises a transactional id's epoch. The next InitProducerId gets the one after it."""
        self._call("set-epoch", transactional_id=transactional_id, epoch=epoch)

    def hang_transaction(self, partition: str) -> None:
        """Plants in `TOPIC:PARTITION` an open transaction that no coordinator knows of."""
        self._call("hang-transaction", partition=partition)

    def evict(self, group: str, member: str | None = None) -> None:
        """Expires the session of one member, by member, instance or client id, or of all."""
        self._call("evict", group=group, member=member)

    def rebalance(self, group: str) -> None:
        """Begins a new generation of a group."""
        self._call("rebalance", group=group)

    def stop(self, node: int) -> None:
        """Kills a node. Ids count from 1."""
        self._call("stop", node=node)

    def start(self, node: int) -> None:
        """Brings a node back, on the same port."""
        self._call("start", node=node)

    def stall(self, node: int) -> None:
        """Stops a node from copying from leaders."""
        self._call("stall", node=node)

    def resume(self, node: int) -> None:
        """Lets a stalled node copy again."""
        self._call("resume", node=node)

    def move_leader(self, partition: str, node: int, *, unclean: bool = False) -> None:
        """Elects the leader of `TOPIC:PARTITION`. With `unclean`, it may be out of sync."""
        self._call("move-leader", partition=partition, node=node, unclean=unclean)

    def move_coordinator(
        self,
        node: int,
        *,
        group: str | None = None,
        transactional_id: str | None = None,
        loading: Duration | None = None,
    ) -> None:
        """Moves a coordinator, which answers COORDINATOR_LOAD_IN_PROGRESS for `loading`."""
        self._call(
            "move-coordinator",
            node=node,
            group=group,
            transactional_id=transactional_id,
            loading=spell(loading),
        )

    def hold_markers(self, topic: str | None = None) -> None:
        """Keeps markers from `TOPIC` or `TOPIC:PARTITION`, or from every partition."""
        self._call("hold-markers", topic=topic)

    def release_markers(self) -> None:
        """Writes the markers that were held."""
        self._call("release-markers")

    def fault_add(
        self,
        name: str,
        api: str,
        *,
        transactional_id: str | None = None,
        group: str | None = None,
        topic: str | None = None,
        partition: int | None = None,
        client_id: str | None = None,
        node: int | None = None,
        listener: int | None = None,
        outcome: Literal["commit", "abort"] | None = None,
        skip: int = 0,
        times: int | None = None,
        always: bool = False,
        probability: float | None = None,
        after: bool = False,
        error: str | None = None,
        delay: Duration | None = None,
        hold: bool = False,
        disconnect: bool = False,
        silence: bool = False,
    ) -> None:
        """Adds a rule for requests to `api`, such as `EndTxn`. By default it fires once.

        The action is `error`, `delay`, `hold`, `disconnect` or `silence`. It applies before the
        request takes effect, or with `after`, to the reply of a request that did.
        """
        # Each parameter is the field of the same name.
        fields = {**locals(), "delay": spell(delay)}
        del fields["self"]
        self._call("fault/add", **fields)

    def fault_wait(self, name: str, timeout: Duration = "10s") -> None:
        """Returns once a rule has fired, or raises `NeverFired`."""
        self._call("fault/wait", name=name, timeout=spell(timeout))

    def fault_release(self, name: str, *, discard: bool = False) -> None:
        """Lets go of what a rule holds, or with `discard` drops it and closes its connections."""
        self._call("fault/release", name=name, discard=discard)

    def fault_list(self) -> list[Fault]:
        """The rules, with how often each has fired."""
        return cast(list[Fault], self._call("fault/list")["faults"])

    def fault_remove(self, name: str) -> None:
        """Removes a rule, releasing what it holds."""
        self._call("fault/remove", name=name)

    def clock_advance(self, duration: Duration) -> None:
        """Jumps cluster time forward. Group members keep their sessions."""
        self._call("clock/advance", duration=spell(duration))

    def clock_pause(self) -> None:
        """Stops cluster time: nothing times out or expires."""
        self._call("clock/pause")

    def clock_resume(self) -> None:
        """Lets cluster time run again."""
        self._call("clock/resume")

    def create_topic(
        self,
        topic: str,
        partitions: int = 1,
        *,
        replicas: int | None = None,
        config: Settings | None = None,
    ) -> None:
        """Creates a topic. `config` holds Kafka's topic settings."""
        self._call(
            "create-topic",
            topic=topic,
            partitions=partitions,
            replicas=replicas,
            config=spell_settings(config),
        )

    def compact(self, topic: str) -> None:
        """Rolls a compacted topic's logs and cleans them now."""
        self._call("compact", topic=topic)

    def reset(self) -> None:
        """Goes back to the starting state, with the same ports and cluster id."""
        self._call("reset")

    def advertise(self, node: int, address: str, *, listener: int = 0) -> None:
        """Changes the `HOST:PORT` that clients are given for a node."""
        self._call("advertise", node=node, address=address, listener=listener)
