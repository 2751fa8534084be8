// What the binary sends. See `observe/` in sim-core, and `broker/src/page/`.

export type Outcome = "commit" | "abort";
export type Grade =
  | "passed"
  | "held"
  | "failed"
  | "violated"
  | "could_not_run"
  | "could_not_judge"
  | "warning"
  | "skipped"
  | "not_checked"
  | "not_applicable"
  | "not_run";

export interface Producer {
  id: number;
  epoch: number;
}

export interface NodeView {
  id: number;
  address: string;
  running: boolean;
  stalled: boolean;
}

export interface PartitionView {
  /** Such as `orders:0`. */
  partition: string;
  leader: number | null;
  leader_epoch: number;
  replicas: number[];
  isr: number[];
  log_start: number;
  last_stable_offset: number;
  high_watermark: number;
  log_end: number;
}

export interface TransactionView {
  transactional_id: string;
  producer: Producer;
  state: string;
  partitions: string[];
  timeout_ms: number;
  started_at: number | null;
}

export interface MemberView {
  member_id: string;
  instance_id: string | null;
  client_id: string;
  assignment: string[];
}

export interface GroupView {
  group: string;
  protocol: string;
  state: string;
  generation: number;
  members: MemberView[];
}

export interface OffsetView {
  group: string;
  partition: string;
  committed: number | null;
  staged: { transactional_id: string; producer_id: number; offset: number }[];
}

export interface FaultView {
  name: string;
  rule: string;
  fired: number;
  held: number;
}

export interface View {
  time: number;
  nodes: NodeView[];
  partitions: PartitionView[];
  transactions: TransactionView[];
  groups: GroupView[];
  offsets: OffsetView[];
}

export interface Explanation {
  about: string;
  text: string;
}

/** The first bytes of something that is `size` bytes long. */
export interface Excerpt {
  base64: string;
  size: number;
}

export interface LogRecord {
  offset: number;
  timestamp: number;
  key: Excerpt | null;
  value: Excerpt | null;
  headers: [Excerpt, Excerpt | null][];
  header_count: number;
}

export interface Batch {
  base_offset: number;
  last_offset: number;
  producer: Producer | null;
  base_sequence: number | null;
  transactional: boolean;
  marker: Outcome | null;
  /** Every record from `records_from` on. */
  records: LogRecord[];
  records_from: number;
}

export interface Range {
  start: number;
  end: number;
}

type Fact =
  | { kind: "topic_created"; partitions: PartitionView[] }
  | { kind: "topic_deleted"; topic: string }
  | { kind: "appended"; batch: Batch; state: PartitionView }
  | { kind: "partition"; change: { type: string; removed?: Range[] }; state: PartitionView }
  | { kind: "transaction"; change: { type: string }; state: TransactionView }
  | { kind: "group"; change: { type: string }; state: GroupView }
  | { kind: "offsets"; state: OffsetView[] }
  | { kind: "node"; state: NodeView }
  | { kind: "reset" }
  | { kind: "duplicate" | "fetched" | "refused" | "fault_fired" | "controlled" | "warning" };

export type ClusterEvent = Fact & {
  seq: number;
  time: number;
  origin: { client_id: string } | null;
  text: string;
};

/** The state before the oldest event that is kept. */
export interface Base {
  view: View;
  /** The last batches of each partition. */
  tails: [partition: string, batches: Batch[]][];
  /** How many events came before. */
  dropped: number;
}

export interface Feed {
  /** Tells one run of the broker from the next. */
  run: string;
  /** Present if `events` do not follow on from the last ones sent. */
  base: Base | null;
  events: ClusterEvent[];
  last_seq: number;
  time: number;
  clock_paused: boolean;
  faults: FaultView[];
  explanations: Explanation[];
}

export interface Scene {
  title: string;
  say: string;
  /** The `seq` of its last event. */
  through: number;
  lines: { text: string; grade: Grade | null }[];
  explanations: Explanation[];
  marked: [partition: string, offset: number][];
}

export interface Listing {
  name: string;
  title: string;
  summary: string;
  grade?: Grade | null;
}

export interface Recording extends Listing {
  takeaway: string;
  in_production: string;
  settings: [name: string, value: string][];
  sources: string[];
  history: { base: Base; events: ClusterEvent[] } | null;
  scenes: Scene[];
  scenes_not_run: number;
  start: number;
}
