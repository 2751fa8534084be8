"""Every `ctl` verb as a method, with the verb's name and order of arguments."""

# Generated from the core's types by broker/src/generate. Do not edit.
# ruff: noqa: E501
# fmt: off

from typing import Literal, cast

from . import views
from ._http import Client, Duration, Records, Settings, spell, spell_settings


class Controls(Client):
    """Ids, groups, topics and clients may contain `*`. A refusal raises `FencepostError`."""

    def state(
        self,
        *,
        topic: str | None = None,
        group: str | None = None,
        transactional_id: str | None = None,
    ) -> views.State:
        """Show what the cluster holds.

        topic: Only this topic, and the transactions and groups that use it; may contain `*`.
        group: Only this group, what it reads, and who stages its offsets; may contain `*`.
        transactional_id: Only this id, what it writes to, and the offsets that it stages; may contain `*`.
        """
        return cast(views.State, self._call(
            "/api/state",
            topic=topic,
            group=group,
            transactional_id=transactional_id,
        ))

    def explain(self, about: str | None = None) -> list[views.Explanation]:
        """Say why anything is blocked or was refused, the worst first.

        about: Only what mentions this, such as a partition, a topic, a transactional id or a group.
        """
        return cast(list[views.Explanation], self._call(
            "/api/explain",
            about=about,
        )["explanations"])

    def events(self, *, after: int = 0) -> list[views.Event]:
        """List what happened, oldest first.

        after: Only events with a higher `seq`.
        """
        return cast(list[views.Event], self._call("/api/events", after=after)["events"])

    def fence(self, transactional_id: str) -> None:
        """Let a rival take a transactional id, aborting its open transaction.

        transactional_id: May contain `*`.
        """
        self._call("/api/fence", transactional_id=transactional_id)

    def expire_transaction(self, transactional_id: str) -> None:
        """Time out an open transaction now.

        transactional_id: May contain `*`.
        """
        self._call("/api/expire-transaction", transactional_id=transactional_id)

    def expire_id(self, transactional_id: str) -> None:
        """Forget a transactional id, as Kafka does after a week of silence.

        transactional_id: May contain `*`.
        """
        self._call("/api/expire-id", transactional_id=transactional_id)

    def expire_producer(self, topic: str, *, producer_id: int | None = None) -> None:
        """Make partitions forget the epochs and sequences of producers with no open transaction.

        topic: TOPIC or TOPIC:PARTITION; the topic may contain `*`.
        producer_id: Only this producer id.
        """
        self._call("/api/expire-producer", topic=topic, producer_id=producer_id)

    def set_epoch(self, transactional_id: str, epoch: int) -> None:
        """Give a transactional id a higher epoch, to rehearse running out of them at 32766.

        transactional_id: An id with no open transaction. A new one is created.
        epoch: The next InitProducerId gets the epoch after this one.
        """
        self._call("/api/set-epoch", transactional_id=transactional_id, epoch=epoch)

    def hang_transaction(self, partition: str) -> None:
        """Plant an open transaction that no coordinator knows of.

        partition: TOPIC:PARTITION.
        """
        self._call("/api/hang-transaction", partition=partition)

    def evict(self, group: str, member: str | None = None) -> None:
        """Expire a member's session now.

        group: May contain `*`.
        member: A member id, instance id or client id, which may contain `*`. Default: every member.
        """
        self._call("/api/evict", group=group, member=member)

    def rebalance(self, group: str) -> None:
        """Begin a new generation of a group.

        group: May contain `*`.
        """
        self._call("/api/rebalance", group=group)

    def stop(self, node: int) -> None:
        """Shut a node down. Its partitions move at once.

        node: The node's id, from 1.
        """
        self._call("/api/stop", node=node)

    def crash(self, node: int) -> None:
        """Kill a node. It stays leader until its session ends, and what it alone had is lost.

        node: The node's id, from 1.
        """
        self._call("/api/crash", node=node)

    def start(self, node: int) -> None:
        """Bring a node back, on the same port.

        node: The node's id, from 1.
        """
        self._call("/api/start", node=node)

    def stall(self, node: int) -> None:
        """Stop a node from copying from leaders.

        node: The node's id, from 1.
        """
        self._call("/api/stall", node=node)

    def resume(self, node: int) -> None:
        """Let a stalled node copy from leaders again.

        node: The node's id, from 1.
        """
        self._call("/api/resume", node=node)

    def move_leader(self, partition: str, node: int, *, unclean: bool = False) -> None:
        """Elect another leader for a partition.

        partition: TOPIC:PARTITION.
        node: The new leader.
        unclean: Allow a replica that is out of sync, and lose what it lacks.
        """
        self._call("/api/move-leader", partition=partition, node=node, unclean=unclean)

    def move_coordinator(
        self,
        node: int,
        *,
        group: str | None = None,
        transactional_id: str | None = None,
        loading: Duration | None = None,
    ) -> None:
        """Move the coordinator of a group or of a transactional id.

        group: The group whose coordinator moves; may contain `*`.
        transactional_id: The transactional id whose coordinator moves; may contain `*`.
        node: The new coordinator.
        loading: How long it answers COORDINATOR_LOAD_IN_PROGRESS first.
        """
        self._call(
            "/api/move-coordinator",
            group=group,
            transactional_id=transactional_id,
            node=node,
            loading=spell(loading),
        )

    def hold_markers(self, topic: str | None = None) -> None:
        """Keep decided transactions in their prepare state.

        topic: TOPIC or TOPIC:PARTITION; the topic may contain `*`. Default: everywhere.
        """
        self._call("/api/hold-markers", topic=topic)

    def release_markers(self) -> None:
        """Write the markers that were held."""
        self._call("/api/release-markers")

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
        """Add a request rule. It needs an action: error, delay, hold, disconnect or silence.

        name: The name to wait for, release and remove it by.
        api: A Kafka API such as EndTxn, several with commas between them, or `*` for all.
        transactional_id: Only requests with this transactional id; may contain `*`.
        group: Only requests for this group; may contain `*`.
        topic: Only requests that name this topic, or end a transaction that wrote to it; may contain `*`.
        partition: Only requests that name this partition number.
        client_id: Only requests with this client.id; may contain `*`.
        node: Only requests sent to this node.
        listener: Only requests that came through this listener; the main one is 0.
        outcome: Only an EndTxn that asks for this outcome.
        skip: Let this many matching requests pass first.
        times: Fire this often. Default: once.
        always: Fire until removed.
        probability: Fire on a matching request with this chance, from 0 to 1. The cluster's seed decides.
        after: Act on the reply of a request that took effect, and not before it does.
        error: Answer with this Kafka error, such as NOT_COORDINATOR.
        delay: Make it wait this long.
        hold: Keep it until released, even if its connection closes.
        disconnect: Close the connection. With a hold or a delay, the request still arrives later.
        silence: Never answer, and leave the connection open.
        """
        self._call(
            "/api/fault/add",
            name=name,
            api=api,
            transactional_id=transactional_id,
            group=group,
            topic=topic,
            partition=partition,
            client_id=client_id,
            node=node,
            listener=listener,
            outcome=outcome,
            skip=skip,
            times=times,
            always=always,
            probability=probability,
            after=after,
            error=error,
            delay=spell(delay),
            hold=hold,
            disconnect=disconnect,
            silence=silence,
        )

    def fault_wait(self, name: str, timeout: Duration = "10s") -> None:
        """Wait until a rule has fired, and fail if it does not in time.

        name: The rule's name.
        timeout: How long to wait. Default: 10s.
        """
        self._call("/api/fault/wait", name=name, timeout=spell(timeout))

    def fault_release(self, name: str, *, discard: bool = False) -> None:
        """Let go of the requests or replies that a rule holds.

        name: The rule's name.
        discard: Drop them instead, and close their connections.
        """
        self._call("/api/fault/release", name=name, discard=discard)

    def fault_list(self) -> list[views.Fault]:
        """List the rules, with how often each has fired."""
        return cast(list[views.Fault], self._call("/api/fault/list")["faults"])

    def fault_remove(self, name: str) -> None:
        """Remove a rule, releasing what it holds.

        name: The rule's name.
        """
        self._call("/api/fault/remove", name=name)

    def clock_advance(self, duration: Duration) -> None:
        """Jump cluster time forward. Group members keep their sessions.

        duration: How far, such as 90s or 8d.
        """
        self._call("/api/clock/advance", duration=spell(duration))

    def clock_pause(self) -> None:
        """Stop cluster time: nothing times out or expires."""
        self._call("/api/clock/pause")

    def clock_resume(self) -> None:
        """Let cluster time run again."""
        self._call("/api/clock/resume")

    def create_topic(
        self,
        topic: str,
        partitions: int | None = None,
        *,
        replicas: int | None = None,
        config: Settings | None = None,
    ) -> None:
        """Create a topic.

        topic: The topic's name.
        partitions: Default: 1.
        replicas: Default: the number of brokers, up to 3.
        config: Topic settings, under Kafka's names.
        """
        self._call(
            "/api/create-topic",
            topic=topic,
            partitions=partitions,
            replicas=replicas,
            config=spell_settings(config),
        )

    def delete_topic(self, topic: str) -> None:
        """Delete a topic, with its records and its committed offsets.

        topic: May contain `*`.
        """
        self._call("/api/delete-topic", topic=topic)

    def produce(
        self,
        topic: str,
        records: Records,
        *,
        transaction: Literal["commit", "abort", "open"] | None = None,
        transactional_id: str | None = None,
    ) -> None:
        """Write records to a topic. `ctl` reads them from standard input, one JSON object on a line.

        topic: It is created if it does not exist.
        records: Each is like `{"key": "a", "value": {"id": 1}}`.
        transaction: Write them in one transaction, which ends this way or stays open.
        transactional_id: The transaction's id. Default for an open one: fencepost-ctl.
        """
        self._call(
            "/api/produce",
            topic=topic,
            records=records,
            transaction=transaction,
            transactional_id=transactional_id,
        )

    def end_transaction(self, transactional_id: str, outcome: Literal["commit", "abort"]) -> None:
        """End an open transaction, as its producer would.

        transactional_id: Taken as it is: a star is no wildcard here.
        outcome: How it ends.
        """
        self._call("/api/end-transaction", transactional_id=transactional_id, outcome=outcome)

    def consume(
        self,
        topic: str,
        *,
        isolation: Literal["read_uncommitted", "read_committed"] = "read_committed",
        partition: int | None = None,
        offset: int | None = None,
        limit: int | None = None,
    ) -> list[views.Record]:
        """Read a topic from its start to its present end.

        topic: The topic's name.
        isolation: Whether to see aborted and undecided records. Default: read_committed.
        partition: Only this partition.
        offset: Begin at this offset.
        limit: Stop after this many records.
        """
        return cast(list[views.Record], self._call(
            "/api/consume",
            topic=topic,
            isolation=isolation,
            partition=partition,
            offset=offset,
            limit=limit,
        )["records"])

    def compact(self, topic: str) -> None:
        """Roll a topic's logs and clean them now.

        topic: May contain `*`.
        """
        self._call("/api/compact", topic=topic)

    def reset(self) -> None:
        """Go back to the starting state, with the same ports and cluster id."""
        self._call("/api/reset")

    def advertise(self, node: int, address: str, *, listener: int = 0) -> None:
        """Change the address that clients are given for a node.

        node: The node's id, from 1.
        address: HOST:PORT.
        listener: 0 is the main listener; further ones count up in the order given.
        """
        self._call("/api/advertise", node=node, address=address, listener=listener)
