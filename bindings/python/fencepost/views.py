"""What the controls that only look return: the control port's JSON.

A partition is written `TOPIC:PARTITION`, and a time is milliseconds since 1970 in cluster time.
"""

# Generated from the core's types by broker/src/generate. Do not edit.
# ruff: noqa: E501
# fmt: off

from typing import Literal, TypedDict


class Node(TypedDict):
    """A broker."""
    id: int
    address: str
    running: bool
    crashed: bool
    stalled: bool


class Partition(TypedDict):
    """A partition, as its leader has it."""
    partition: str
    leader: int | None
    leader_epoch: int
    replicas: list[int]
    isr: list[int]
    log_start: int
    last_stable_offset: int
    high_watermark: int
    log_end: int


class Producer(TypedDict):
    """A producer id at one epoch."""
    id: int
    epoch: int


class Transaction(TypedDict):
    """A transactional id, as its coordinator has it."""
    transactional_id: str
    producer: Producer
    state: Literal["Empty", "Ongoing", "PrepareCommit", "PrepareAbort", "CompleteCommit", "CompleteAbort"]
    partitions: list[str]
    timeout_ms: int
    started_at: int | None


class Member(TypedDict):
    """A member of a group."""
    member_id: str
    instance_id: str | None
    client_id: str
    assignment: list[str]


class Group(TypedDict):
    """A consumer group's membership."""
    group: str
    protocol: str
    state: str
    generation: int
    members: list[Member]


class StagedOffset(TypedDict):
    """An offset that counts once its transaction commits."""
    transactional_id: str
    producer_id: int
    offset: int


class GroupOffset(TypedDict):
    """A group's position in one partition."""
    group: str
    partition: str
    committed: int | None
    staged: list[StagedOffset]


class Lag(TypedDict):
    """How far a group is behind in one partition."""
    group: str
    partition: str
    member_id: str | None
    lag: int | None


class Fault(TypedDict):
    """A request rule and what it has done."""
    name: str
    rule: str
    fired: int
    held: int


class State(TypedDict):
    """What the cluster holds."""
    time: int
    clock_paused: bool
    markers_held: bool
    nodes: list[Node]
    partitions: list[Partition]
    transactions: list[Transaction]
    groups: list[Group]
    offsets: list[GroupOffset]
    lags: list[Lag]
    faults: list[Fault]


class Explanation(TypedDict):
    """Why something is blocked or was refused."""
    about: str
    text: str
    concern: Literal["blocked", "refused", "note"]
    partition: str | None
    holder: str | None


class Event(TypedDict):
    """An event, for people and scripts."""
    seq: int
    time: int
    kind: str
    message: str


class Header(TypedDict):
    """A header of a record."""
    key: str
    value: str | None
    value_base64: str | None


class Record(TypedDict):
    """A record, as `produce` takes it back."""
    partition: int
    offset: int
    timestamp: int | None
    key: str | None
    key_base64: str | None
    value: str | None
    value_base64: str | None
    headers: list[Header]
