// What the dashboard reads of the API's answers. openapi.yaml describes them in full.

interface Status {
  healthy: boolean;
  cluster: string;
  warnings: Warning[];
  catalog: { leader: string | null };
  nodes: ClusterNode[];
  shards: Shard[];
  moves: Move[];
  backup: { time: string; ageSeconds: number } | null;
}

interface Warning {
  code: string;
  severity: "critical" | "serious" | "warning" | "notice";
  detail: string;
}

interface ClusterNode {
  id: string;
  address: string;
  rack: string;
  zone: string;
  state: string;
  silentSeconds: number | null;
  replaceInSeconds: number | null;
  shard: string | null;
  role: string;
  copying: boolean;
  catalog: boolean;
  engine: string | null;
  version: string | null;
}

interface Shard {
  id: string;
  leader: string | null;
  draining: boolean;
  partitions: number;
  bytes: number | null;
  load: number;
}

interface Move {
  datastore: string | null;
  partition: number;
  from: string;
  to: string;
  phase: string;
}

interface Step {
  kind: string;
  detail: string;
}

interface ClusterEvent extends Step {
  time: string;
  actor: string | null;
  address: string | null;
  outcome: "done" | "failed" | "unknown" | null;
}

interface Traffic {
  points: { time: string }[];
  silentNodes: number;
}

/** Its figures are all null if some shard did not answer. */
type Backlog = { name: string; paused: boolean } & (
  | { lag: null }
  | {
      lag: number;
      exact: boolean;
      lagSeconds: number;
      dead: number;
      held: number;
      resting: number;
      delayed: number;
      stalledPartitions: number;
    }
);

interface IndexBacklog {
  datastore: string;
  name: string;
  ready: boolean;
  progress: number | null;
  lagSeconds: number | null;
}

interface Backlogs {
  groups: (Backlog & { datastore: string })[];
  queues: Backlog[];
  indexes: IndexBacklog[];
}

interface Datastore {
  name: string;
  mode: string;
  bytes: number | null;
}

interface TokenRange {
  id: number;
  from: string;
  to: string | null;
}

interface Partition extends TokenRange {
  shard: string;
  pinnedTo: string | null;
  movingTo: string | null;
  bytes: number | null;
  load: number | null;
}

interface ShardRing {
  partitioning: string;
  partitions: Partition[];
}

interface NodeRing {
  changing: boolean;
  nodes: { id: string; alive: boolean }[];
  partitions: (TokenRange & { replicas: string[]; next: string[] })[];
}

/** A body is its stored text here, as `parsePage` leaves it. A delete has none. */
interface Cell {
  row: string;
  column: string;
  version: number | string;
  position: number;
  time: string;
  expires?: string;
  deleted?: boolean;
  body?: string;
}

interface DeadLetter extends Cell {
  id: string;
  key?: string | null;
  attempt: number;
  parked: string;
  error: string | null;
}

interface QueryPlan {
  index: string | null;
  covered: boolean;
  sorts: boolean;
  suggestedIndex: { fields: string[]; partitioning: string } | null;
}
