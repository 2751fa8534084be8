// Generated from the core's types by broker/src/generate. Do not edit.

/** HOST:PORT, such as `localhost:9092`. */
export type Address = string;

/** What a command gives back. */
export type Answer =
  | {
    /** What it did, in a sentence. */
    message: string;
  }
  | View
  | {
    explanations: Explanation[];
  }
  | {
    events: LogLine[];
    /** How many of the requested events are too old to be kept. */
    dropped: number;
  }
  | {
    faults: FaultView[];
  }
  | {
    records: RecordView[];
  };

/** A Kafka API, such as `EndTxn`, in any letter case. */
export type ApiName = string;

export type Base = {
  view: View;
  tails: [TopicPartition, BatchPreview[]][];
  dropped: number;
};

export type BatchPreview = {
  base_offset: Offset;
  last_offset: Offset;
  producer: Producer | null;
  base_sequence: number | null;
  transactional: boolean;
  marker: Outcome | null;
  /** Every record from `records_from` on, so a missing one was compacted away. */
  records: RecordPreview[];
  records_from: Offset;
};

/** An actor that the scenes name, and what the cluster knows it as. */
export type CastMember = {
  actor: string;
  transactional_id: string | null;
  group: string | null;
  /** Only of one that reads. */
  isolation: Isolation | null;
  /** Every producer id and epoch that it wrote with. */
  producers: Producer[];
};

export type ClusterEvent = {
  /** Counts up from 1. A traced request repeats the number before it, as it is not kept. */
  seq: number;
  time: Timestamp;
  /** The request that caused it; none for a timer or a command. */
  origin: Origin | null;
  text: string;
  batch?: BatchPreview | null;
} & (
  | {
    kind: "topic_created";
    topic: string;
    partitions: PartitionView[];
  }
  | {
    kind: "topic_deleted";
    topic: string;
  }
  | {
    kind: "appended";
    transactional_id: string | null;
    state: PartitionView;
  }
  | {
    kind: "duplicate";
    partition: TopicPartition;
    producer: Producer;
    offset: Offset;
  }
  | {
    kind: "partition";
    change: PartitionChange;
    state: PartitionView;
  }
  | {
    kind: "fetched";
    partition: TopicPartition;
    isolation: Isolation;
    from: Offset;
    to: Offset;
  }
  | {
    kind: "transaction";
    change: TransactionChange;
    state: TransactionView;
  }
  | {
    kind: "group";
    change: GroupChange;
    state: GroupView;
  }
  | {
    kind: "offsets";
    change: OffsetsChange;
    state: OffsetView[];
  }
  | {
    kind: "refused";
  } & Refusal
  | {
    kind: "node";
    state: NodeView;
  }
  | {
    kind: "fault_fired";
    fault: string;
    api: ApiName;
    action: string;
  }
  | {
    kind: "controlled";
    message: string;
  }
  | {
    kind: "reset";
  }
  | {
    kind: "warning";
    message: string;
  }
  | {
    kind: "request";
    api: ApiName;
    version: number;
    node: NodeId;
    subject: Subject;
  });

export type Command =
  | {
    state: {
      /** Only this topic, and the transactions and groups that use it; may contain `*`. */
      topic?: string | null;
      /** Only this group, what it reads, and who stages its offsets; may contain `*`. */
      group?: string | null;
      /** Only this id, what it writes to, and the offsets that it stages; may contain `*`. */
      "transactional-id"?: string | null;
    };
  }
  | {
    explain: {
      /** Only what mentions this, such as a partition, a topic, a transactional id or a group. */
      about?: string | null;
    };
  }
  | {
    events: {
      /** Only events with a higher `seq`. */
      after?: number;
    };
  }
  | {
    fence: {
      /** May contain `*`. */
      "transactional-id": string;
    };
  }
  | {
    "expire-transaction": {
      /** May contain `*`. */
      "transactional-id": string;
    };
  }
  | {
    "expire-id": {
      /** May contain `*`. */
      "transactional-id": string;
    };
  }
  | {
    "expire-producer": {
      /** TOPIC or TOPIC:PARTITION; the topic may contain `*`. */
      topic: string;
      /** Only this producer id. */
      "producer-id"?: number | null;
    };
  }
  | {
    "set-epoch": {
      /** An id with no open transaction. A new one is created. */
      "transactional-id": string;
      /** The next InitProducerId gets the epoch after this one. */
      epoch: number;
    };
  }
  | {
    "hang-transaction": {
      /** TOPIC:PARTITION. */
      partition: TopicPartition;
    };
  }
  | {
    evict: {
      /** May contain `*`. */
      group: string;
      /** A member id, instance id or client id, which may contain `*`. Default: every member. */
      member?: string | null;
    };
  }
  | {
    rebalance: {
      /** May contain `*`. */
      group: string;
    };
  }
  | {
    stop: {
      /** The node's id, from 1. */
      node: NodeId;
    };
  }
  | {
    crash: {
      /** The node's id, from 1. */
      node: NodeId;
    };
  }
  | {
    start: {
      /** The node's id, from 1. */
      node: NodeId;
    };
  }
  | {
    stall: {
      /** The node's id, from 1. */
      node: NodeId;
    };
  }
  | {
    resume: {
      /** The node's id, from 1. */
      node: NodeId;
    };
  }
  | {
    "move-leader": {
      /** TOPIC:PARTITION. */
      partition: TopicPartition;
      /** The new leader. */
      node: NodeId;
      /** Allow a replica that is out of sync, and lose what it lacks. */
      unclean?: boolean;
    };
  }
  | {
    "move-coordinator": {
      /** The group whose coordinator moves; may contain `*`. */
      group?: string | null;
      /** The transactional id whose coordinator moves; may contain `*`. */
      "transactional-id"?: string | null;
      /** The new coordinator. */
      node: NodeId;
      /** How long it answers COORDINATOR_LOAD_IN_PROGRESS first. */
      loading?: Span | null;
    };
  }
  | {
    "hold-markers": {
      /** TOPIC or TOPIC:PARTITION; the topic may contain `*`. Default: everywhere. */
      topic?: string | null;
    };
  }
  | {
    "release-markers": Record<string, never>;
  }
  | {
    "fault-add": Fault;
  }
  | {
    "fault-wait": {
      /** The rule's name. */
      name: string;
      /** How long to wait. Default: 10s. */
      timeout?: Span;
    };
  }
  | {
    "fault-release": {
      /** The rule's name. */
      name: string;
      /** Drop them instead, and close their connections. */
      discard?: boolean;
    };
  }
  | {
    "fault-list": Record<string, never>;
  }
  | {
    "fault-remove": {
      /** The rule's name. */
      name: string;
    };
  }
  | {
    "clock-advance": {
      /** How far, such as 90s or 8d. */
      duration: Span;
    };
  }
  | {
    "clock-pause": Record<string, never>;
  }
  | {
    "clock-resume": Record<string, never>;
  }
  | {
    "create-topic": {
      /** The topic's name. */
      topic: string;
      /** Default: 1. */
      partitions?: number | null;
      /** Default: the number of brokers, up to 3. */
      replicas?: number | null;
      /** Topic settings, under Kafka's names. */
      config?: Record<string, string>;
    };
  }
  | {
    "delete-topic": {
      /** May contain `*`. */
      topic: string;
    };
  }
  | {
    produce: {
      /** It is created if it does not exist. */
      topic: string;
      /** Each is like `{"key": "a", "value": {"id": 1}}`. */
      records: Records;
      /** Write them in one transaction, which ends this way or stays open. */
      transaction?: TransactionEnd | null;
      /** The transaction's id. Default for an open one: fencepost-ctl. */
      "transactional-id"?: string | null;
    };
  }
  | {
    "end-transaction": {
      /** Taken as it is: a star is no wildcard here. */
      "transactional-id": string;
      /** How it ends. */
      outcome: Outcome;
    };
  }
  | {
    consume: Consume;
  }
  | {
    compact: {
      /** May contain `*`. */
      topic: string;
    };
  }
  | {
    reset: Record<string, never>;
  }
  | {
    advertise: {
      /** The node's id, from 1. */
      node: NodeId;
      /** HOST:PORT. */
      address: Address;
      /** 0 is the main listener; further ones count up in the order given. */
      listener?: number;
    };
  };

/** How much an explanation matters. */
export type Concern = "blocked" | "refused" | "note";

/** Chosen by whoever owns the sockets, and never reused. */
export type ConnectionId = number;

/** What to read. */
export type Consume = {
  /** The topic's name. */
  topic: string;
  /** Whether to see aborted and undecided records. Default: read_committed. */
  isolation?: Isolation;
  /** Only this partition. */
  partition?: number | null;
  /** Begin at this offset. */
  offset?: Offset | null;
  /** Stop after this many records. */
  limit?: number | null;
};

export type EndCause = "end_txn" | "timeout" | "takeover";

/** A Kafka error, such as `NOT_COORDINATOR`, in any letter case, or Java's exception for it. */
export type ErrorName = string;

/** The first bytes of something that is `size` bytes long. */
export type Excerpt = {
  base64: string;
  size: number;
};

/** Why something is blocked or was refused. */
export type Explanation = {
  /** The partition, transactional id, group or fault that it is about. */
  about: string;
  /** Plain sentences, whose wording may change. */
  text: string;
  /** `blocked` if something waits now, and not as a part of ordinary traffic; `refused` for a refusal or a fencing; `note` for the rest. */
  concern: Concern;
  /** The partition, if it is about one that is stuck. */
  partition: TopicPartition | null;
  /** The transactional id whose open transaction is in the way. */
  holder: string | null;
};

export type Exported = {
  notes: Line[];
  recordings: Playable[];
};

/** A request rule: which requests it matches, and what happens to them. */
export type Fault = {
  /** The name to wait for, release and remove it by. */
  name: string;
  /** A Kafka API such as EndTxn, several with commas between them, or `*` for all. */
  api: string;
  /** Only requests with this transactional id; may contain `*`. */
  "transactional-id"?: string | null;
  /** Only requests for this group; may contain `*`. */
  group?: string | null;
  /** Only requests that name this topic, or end a transaction that wrote to it; may contain `*`. */
  topic?: string | null;
  /** Only requests that name this partition number. */
  partition?: number | null;
  /** Only requests with this client.id; may contain `*`. */
  "client-id"?: string | null;
  /** Only requests sent to this node. */
  node?: NodeId | null;
  /** Only requests that came through this listener; the main one is 0. */
  listener?: number | null;
  /** Only an EndTxn that asks for this outcome. */
  outcome?: Outcome | null;
  /** Let this many matching requests pass first. */
  skip?: number;
  /** Fire this often. Default: once. */
  times?: number | null;
  /** Fire until removed. */
  always?: boolean;
  /** Fire on a matching request with this chance, from 0 to 1. The cluster's seed decides. */
  probability?: number | null;
  /** Act on the reply of a request that took effect, and not before it does. */
  after?: boolean;
  /** Answer with this Kafka error, such as NOT_COORDINATOR. */
  error?: string | null;
  /** Make it wait this long. */
  delay?: Span | null;
  /** Keep it until released, even if its connection closes. */
  hold?: boolean;
  /** Close the connection. With a hold or a delay, the request still arrives later. */
  disconnect?: boolean;
  /** Never answer, and leave the connection open. */
  silence?: boolean;
};

/** A request rule and what it has done. */
export type FaultView = {
  /** The name that it was added under. */
  name: string;
  /** The rule in words. */
  rule: string;
  /** How often it has fired. */
  fired: number;
  /** Requests or replies that wait to be released. */
  held: number;
};

/** What events do not tell. */
export type Feed = {
  run: string;
  /** `None` if the events follow on from some that the page has. */
  base: Base | null;
  events: ClusterEvent[];
  last_seq: number;
  /** Records that were asked for before this event must be asked for again. */
  rewritten_at: number;
  time: Timestamp;
  clock_paused: boolean;
  markers_held: boolean;
  faults: FaultView[];
  explanations: Explanation[];
};

/** How a run or a check came out. The page shows these very words, so choose the terminal's. */
export type Grade = "passed" | "held" | "failed" | "violated" | "could_not_run" | "could_not_judge" | "warning" | "skipped" | "not_checked" | "not_applicable" | "not_run";

export type GroupChange =
  | {
    type: "joined";
    member: string;
  }
  | {
    type: "left";
    member: string;
  }
  | {
    type: "evicted";
    member: string;
  }
  | {
    type: "rebalancing";
    reason: string;
  }
  | {
    type: "assigned";
  }
  | {
    type: "deleted";
  };

/** A consumer group's membership. */
export type GroupView = {
  /** Its id. */
  group: string;
  /** `classic`, or `consumer` for KIP-848. */
  protocol: string;
  /** As Kafka's tools print it: `Empty`, `PreparingRebalance`, `Stable` and so on. */
  state: string;
  /** The generation, or the group epoch. */
  generation: number;
  /** Who is in it. */
  members: MemberView[];
};

/** A header of a record. */
export type HeaderView = {
  /** Its name. */
  key: string;
  /** If it has one, and that is UTF-8. */
  value: string | null;
  /** If it has one, and that is not UTF-8. */
  value_base64: string | null;
};

/** A consumer's `isolation.level`. */
export type Isolation = "read_uncommitted" | "read_committed";

/** How far a group is behind in one partition. */
export type LagView = {
  /** The group's id. */
  group: string;
  /** Which one. */
  partition: TopicPartition;
  /** Who it is assigned to. */
  member_id: string | null;
  /** From the committed offset, if there is one, to the high watermark. Markers count. */
  lag: number | null;
};

/** Something that was done, or with a grade, something that was checked. */
export type Line = {
  text: string;
  grade: Grade | null;
};

/** A run of ports with its own advertised addresses, counted from 0. */
export type ListenerId = number;

export type Listing = {
  name: string;
  title: string;
  summary: string;
  /** The whole file, to search in. */
  text: string;
};

/** An event, for people and scripts. */
export type LogLine = {
  /** Counts up from 1, and on through a reset. */
  seq: number;
  /** Cluster time. */
  time: Timestamp;
  /** Such as `appended`, `transaction` or `refused`. New kinds may appear. */
  kind: string;
  /** A plain sentence, whose wording may change. */
  message: string;
};

/** A member of a group. */
export type MemberView = {
  /** Changes when it restarts. */
  member_id: string;
  /** Its `group.instance.id`. */
  instance_id: string | null;
  /** Its `client.id`. */
  client_id: string;
  /** Empty if the assignment is not in the consumer protocol's format. */
  assignment: TopicPartition[];
};

/** A broker's id, counted from 1. */
export type NodeId = number;

/** A broker. */
export type NodeView = {
  /** Counted from 1. */
  id: NodeId;
  /** As advertised on the main listener. */
  address: Address;
  /** Whether it accepts connections. */
  running: boolean;
  /** Whether it has died, and the cluster has yet to notice. */
  crashed: boolean;
  /** Whether it has stopped copying from leaders. */
  stalled: boolean;
};

/** A position in a partition. Markers take one too. */
export type Offset = number;

/** A group's position in one partition. */
export type OffsetView = {
  /** The group's id. */
  group: string;
  /** Which one. */
  partition: TopicPartition;
  /** Where a new member would start. */
  committed: Offset | null;
  /** Sent to transactions that have not ended. */
  staged: StagedOffset[];
};

export type OffsetsChange =
  | {
    type: "committed";
  }
  | {
    type: "staged";
    transactional_id: string;
    identified: boolean;
  }
  | {
    type: "completed";
    transactional_id: string;
    outcome: Outcome;
  }
  | {
    type: "deleted";
  };

/** Who sent a request. */
export type Origin = {
  connection: ConnectionId;
  listener: ListenerId;
  client_id: string;
};

/** How a transaction ends. */
export type Outcome = "commit" | "abort";

export type PartitionChange =
  | {
    type: "replicated";
  }
  | {
    type: "leader_elected";
  }
  | {
    type: "isr_changed";
  }
  | {
    type: "truncated";
    old_end: Offset;
  }
  | {
    type: "records_deleted";
  }
  | {
    type: "compacted";
    records_removed: number;
    removed: Range_of_Offset[];
  };

/** A partition, as its leader has it. */
export type PartitionView = {
  /** Which one. */
  partition: TopicPartition;
  /** There is none while no replica may lead. */
  leader: NodeId | null;
  /** Rises with each election. */
  leader_epoch: number;
  /** The first is the preferred leader. */
  replicas: NodeId[];
  /** The replicas that are in sync. */
  isr: NodeId[];
  /** The first offset that can be read. */
  log_start: Offset;
  /** Where a read_committed consumer stops. */
  last_stable_offset: Offset;
  /** Where a read_uncommitted consumer stops. */
  high_watermark: Offset;
  /** The offset of the next write. */
  log_end: Offset;
};

/** A recording with its history in the form that the page replays. */
export type Playable = {
  /** What `?scenario=` calls it. */
  name: string;
  title: string;
  summary: string;
  takeaway: string;
  /** How the same trouble shows on a real cluster. */
  in_production: string;
  /** The settings involved: each name, with its value or a note, which may hold an address. */
  settings: [string, string][];
  /** Web addresses in these become links. */
  sources: string[];
  grade: Grade | null;
  /** What else the terminal says of this run. */
  notes: Line[];
  /** The command that repeats it. */
  rerun: string;
  /** The end of what the user's program printed. */
  log: string[];
  cast: CastMember[];
  scenes: Scene[];
  /** How many more there would have been, had the run not stopped. */
  scenes_not_run: number;
  /** The scene that it opens at. */
  start: number;
  history: Timeline | null;
};

/** A producer id at one epoch. */
export type Producer = {
  /** The id under which it writes. */
  id: ProducerId;
  /** Rises to fence off earlier holders of the id. */
  epoch: ProducerEpoch;
};

/** Rises to fence off earlier holders of a producer id. */
export type ProducerEpoch = number;

/** The id under which a producer writes. */
export type ProducerId = number;

export type Range_of_Offset = {
  start: Offset;
  end: Offset;
};

export type RecordPreview = {
  offset: Offset;
  timestamp: Timestamp;
  key: Excerpt | null;
  value: Excerpt | null;
  headers: ([Excerpt, Excerpt | null])[];
  header_count: number;
};

/** A record, as `produce` takes it back. */
export type RecordView = {
  /** Counted from 0. */
  partition: number;
  /** Where it stands. */
  offset: Offset;
  /** Its own, if it has one. */
  timestamp: Timestamp | null;
  /** If it has one, and that is UTF-8. */
  key: string | null;
  /** If it has one, and that is not UTF-8. */
  key_base64: string | null;
  /** If it has one, and that is UTF-8. */
  value: string | null;
  /** If it has one, and that is not UTF-8. */
  value_base64: string | null;
  /** In order. A key may repeat. */
  headers: HeaderView[];
};

/** The text of a `--records` file, or a list of its records. */
export type Records = string | unknown[];

/** A request that was answered with an error, and why. */
export type Refusal = {
  api: ApiName;
  /** As sent, so it depends on the request's version. */
  error: ErrorName;
  /** Such as "expected sequence 7, got 9". */
  reason: string;
  transactional_id: string | null;
  group: string | null;
  partition: TopicPartition | null;
};

/** What the player shows as one step. */
export type Scene = {
  title: string;
  say: string;
  /** The `seq` of its last event. The page draws the state after that one. */
  through: number;
  lines: Line[];
  explanations: Explanation[];
  /** Records to ring and keep in view, the most telling first. */
  marked: [TopicPartition, Offset][];
};

/** A duration with its unit, such as `250ms`, `10s` or `8d`. */
export type Span = string;

/** An offset that counts once its transaction commits. */
export type StagedOffset = {
  /** Of the transaction. */
  transactional_id: string;
  /** Of the transaction. */
  producer_id: ProducerId;
  /** The next record to read. */
  offset: Offset;
};

/** What a request is about: all that rules match on and that a trace shows. */
export type Subject = {
  transactional_id: string | null;
  group: string | null;
  /** Topics named without a partition: in Metadata, admin requests and subscriptions. */
  topics: string[];
  /** With the offset to fetch or commit; for ListOffsets, the timestamp field (-1 is latest). For EndTxn, the partitions of the transaction. */
  partitions: ([TopicPartition, Offset | null])[];
  isolation: Isolation | null;
  outcome: Outcome | null;
};

export type Timeline = {
  /** `None` if the events follow on from some that the page has. */
  base: Base | null;
  events: ClusterEvent[];
};

/** Milliseconds since 1970. */
export type Timestamp = number;

/** TOPIC:PARTITION, such as `orders:0`. */
export type TopicPartition = string;

export type TransactionChange =
  | {
    type: "initialized";
    fenced: Producer | null;
  }
  | {
    type: "began";
  }
  | {
    type: "partitions_added";
  }
  | {
    type: "decided";
    outcome: Outcome;
    cause: EndCause;
  }
  | {
    type: "completed";
    outcome: Outcome;
  }
  | {
    type: "expired";
  };

/** What becomes of a transaction. */
export type TransactionEnd = "commit" | "abort" | "open";

/** The coordinator's states, spelled as Kafka's tools print them. */
export type TransactionState = "Empty" | "Ongoing" | "PrepareCommit" | "PrepareAbort" | "CompleteCommit" | "CompleteAbort";

/** A transactional id, as its coordinator has it. */
export type TransactionView = {
  /** Which one. */
  transactional_id: string;
  /** Who holds it. */
  producer: Producer;
  /** As Kafka's tools print it: `Empty`, `Ongoing`, `PrepareCommit` and so on. */
  state: TransactionState;
  /** In a prepare state, those that still wait for their marker. */
  partitions: TopicPartition[];
  /** The producer's `transaction.timeout.ms`. */
  timeout_ms: number;
  /** When the current or last transaction got its first partition. */
  started_at: Timestamp | null;
};

/** What the cluster holds. */
export type View = {
  /** Cluster time. */
  time: Timestamp;
  /** Whether cluster time stands still. */
  clock_paused: boolean;
  /** Whether `hold-markers` is in force anywhere. */
  markers_held: boolean;
  /** In the order of their ids. */
  nodes: NodeView[];
  /** Those of Kafka's internal topics are left out. */
  partitions: PartitionView[];
  /** One for each transactional id. */
  transactions: TransactionView[];
  /** Consumer groups of both protocols. */
  groups: GroupView[];
  /** One for each group and partition. */
  offsets: OffsetView[];
  /** One for each group and partition that is assigned or has an offset. */
  lags: LagView[];
  /** The request rules. */
  faults: FaultView[];
};
