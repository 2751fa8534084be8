"""What `state`, `explain`, `events` and `fault_list` return: the control port's JSON.

A partition is written `TOPIC:PARTITION`, and a time is milliseconds since 1970 in cluster time.
"""

from typing import TypedDict


class Node(TypedDict):
    id: int
    address: str
    running: bool
    stalled: bool


class Partition(TypedDict):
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
    id: int
    epoch: int


class Transaction(TypedDict):
    transactional_id: str
    producer: Producer
    state: str
    partitions: list[str]
    timeout_ms: int
    started_at: int | None


class Member(TypedDict):
    member_id: str
    instance_id: str | None
    client_id: str
    assignment: list[str]


class Group(TypedDict):
    group: str
    protocol: str
    state: str
    generation: int
    members: list[Member]


class StagedOffset(TypedDict):
    transactional_id: str
    producer_id: int
    offset: int


class GroupOffset(TypedDict):
    group: str
    partition: str
    committed: int | None
    staged: list[StagedOffset]


class Fault(TypedDict):
    name: str
    rule: str
    fired: int
    held: int


class State(TypedDict):
    time: int
    clock_paused: bool
    nodes: list[Node]
    partitions: list[Partition]
    transactions: list[Transaction]
    groups: list[Group]
    offsets: list[GroupOffset]
    faults: list[Fault]


class Explanation(TypedDict):
    about: str
    text: str


class Event(TypedDict):
    seq: int
    time: int
    kind: str
    message: str
