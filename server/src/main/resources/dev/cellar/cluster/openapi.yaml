openapi: 3.1.0
info:
  title: Cellar
  version: 0.2.0
  description: >-
    A sharded, replicated store of immutable JSON cells. Any node answers any request. A 4xx means
    that nothing was written. Conditional headers are refused where an operation does not list them.
    Durations look like 30s, 5m or 7d, and times are RFC 3339. With Accept-Encoding: gzip, an answer
    of 2 KiB or more is compressed unless it has an ETag.
  license: {name: Apache-2.0, identifier: Apache-2.0}
servers:
  - url: http://127.0.0.1:7070
security: [{}, {token: []}]

paths:
  # Datastores

  /v1/datastores:
    get:
      operationId: listDatastores
      summary: List datastores in order of name
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/after"
      responses:
        "200":
          description: One page
          content:
            application/json:
              schema:
                type: object
                properties:
                  datastores: {type: array, items: {$ref: "#/components/schemas/Datastore"}}
                  next: {$ref: "#/components/schemas/Next"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/datastores/{datastore}:
    parameters:
      - $ref: "#/components/parameters/datastore"
    put:
      operationId: createDatastore
      summary: Create a datastore
      requestBody: {$ref: "#/components/requestBodies/DatastoreSettings"}
      responses:
        "201": {$ref: "#/components/responses/Datastore"}
        "200": {$ref: "#/components/responses/Datastore"}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: getDatastore
      summary: Show a datastore's settings and size
      responses:
        "200": {$ref: "#/components/responses/Datastore"}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      operationId: updateDatastore
      summary: Change splitSize, ttl, keepVersions, keepFor, r or w; null restores the default
      description: A new ttl covers later writes only.
      requestBody: {$ref: "#/components/requestBodies/DatastoreSettings"}
      responses:
        "200": {$ref: "#/components/responses/Datastore"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: dropDatastore
      summary: Drop a datastore with all its cells
      responses:
        "204": {description: Dropped}
        default: {$ref: "#/components/responses/Problem"}
  /v1/datastores/{datastore}/map:
    parameters:
      - $ref: "#/components/parameters/datastore"
    get:
      operationId: getPartitionMap
      summary: Show which shard has each partition, for clients that route by themselves
      responses:
        "200":
          description: The map. A stale one costs a hop and is never unsafe.
          content:
            application/json:
              schema:
                type: object
                properties:
                  epoch: {type: integer}
                  partitioning: {enum: [hash, range, lookup]}
                  shardKeyDelimiter: {type: [string, "null"]}
                  partitions:
                    type: array
                    items:
                      type: object
                      properties:
                        id: {type: integer}
                        from: {type: string, description: "The first token, in hex"}
                        to: {type: [string, "null"], description: The first token after it}
                        shard: {type: string}
                        pinnedTo: {type: [string, "null"]}
                  shards:
                    type: object
                    additionalProperties:
                      type: object
                      properties:
                        leader: {type: [string, "null"]}
                        replicas: {type: array, items: {type: string}}
                  nodes: {type: array, items: {type: string}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/datastores/{datastore}/ring:
    parameters:
      - $ref: "#/components/parameters/datastore"
    get:
      operationId: getRing
      summary: Show where a leaderless datastore lies, as this node sees it
      responses:
        "200":
          description: The ring
          content:
            application/json:
              schema:
                type: object
                properties:
                  id: {type: integer, description: The number in the names of its tables}
                  version: {type: integer}
                  changing: {type: boolean, description: Data is being streamed to another ring}
                  nodes: {type: array, items: {type: object, properties: {id: {type: string}, address: {type: string}, alive: {type: boolean}}}}
                  partitions:
                    type: array
                    items:
                      type: object
                      properties:
                        id: {type: integer}
                        from: {type: string, description: "The first token, in hex"}
                        to: {type: [string, "null"]}
                        replicas: {type: array, items: {type: string}}
                        next: {type: array, items: {type: string}}
                  local:
                    type: [object, "null"]
                    description: This node's copies; null on a gateway
                    properties:
                      versions: {type: integer}
                      bytes: {type: integer}
                      unfilled: {type: integer, description: Partitions that it has yet to fill}
                      hints: {type: integer, description: Writes that it keeps for other replicas}
                      pulledVersions: {type: integer, description: Brought by streaming and repair since it started}
                      pulledBytes: {type: integer, description: "Their size, with the digests sent to find them"}
        default: {$ref: "#/components/responses/Problem"}

  # Cells

  /v1/datastores/{datastore}/rows/{row}/{column}:
    parameters:
      - $ref: "#/components/parameters/datastore"
      - $ref: "#/components/parameters/row"
      - $ref: "#/components/parameters/column"
    get:
      operationId: getCell
      summary: Read a cell's body, byte for byte
      parameters:
        - {name: version, in: query, description: This version instead of the latest, schema: {type: integer, minimum: 1}}
        - $ref: "#/components/parameters/asOf"
        - $ref: "#/components/parameters/consistency"
        - $ref: "#/components/parameters/r"
        - $ref: "#/components/parameters/If-Match"
        - $ref: "#/components/parameters/If-None-Match"
      responses:
        "304": {description: If-None-Match names this version}
        "200":
          description: The body
          headers:
            ETag: {$ref: "#/components/headers/ETag"}
            Cellar-Version: {schema: {type: integer}}
            Cellar-Time: {description: The version's time; absent if it is that of the position, schema: {type: string, format: date-time}}
            Cellar-Expires: {description: When the version vanishes; absent if it never does, schema: {type: string, format: date-time}}
          content: {application/json: {schema: {}}}
        default: {$ref: "#/components/responses/Problem"}
    put:
      operationId: putCell
      summary: Append a version
      parameters:
        - $ref: "#/components/parameters/version"
        - $ref: "#/components/parameters/w"
        - $ref: "#/components/parameters/ttl"
        - $ref: "#/components/parameters/Prefer"
        - $ref: "#/components/parameters/where"
        - $ref: "#/components/parameters/If-Match"
        - $ref: "#/components/parameters/If-None-Match"
        - $ref: "#/components/parameters/Idempotency-Key"
        - $ref: "#/components/parameters/Cellar-Request-Id"
      requestBody: {$ref: "#/components/requestBodies/Body"}
      responses:
        "200": {$ref: "#/components/responses/Written"}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      operationId: patchCell
      summary: Append the result of an RFC 7396 merge patch or of a JSON Patch, atomically
      parameters:
        - $ref: "#/components/parameters/version"
        - $ref: "#/components/parameters/w"
        - $ref: "#/components/parameters/ttl"
        - $ref: "#/components/parameters/Prefer"
        - $ref: "#/components/parameters/where"
        - $ref: "#/components/parameters/If-Match"
        - $ref: "#/components/parameters/If-None-Match"
        - $ref: "#/components/parameters/Idempotency-Key"
        - $ref: "#/components/parameters/Cellar-Request-Id"
      requestBody:
        required: true
        content:
          application/json: {schema: {}}
          application/merge-patch+json: {schema: {}}
          application/json-patch+json: {schema: {$ref: "#/components/schemas/Steps"}}
      responses:
        "200": {$ref: "#/components/responses/Written"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteCell
      summary: Append a tombstone; 404 if the cell is absent
      parameters:
        - $ref: "#/components/parameters/version"
        - $ref: "#/components/parameters/w"
        - $ref: "#/components/parameters/where"
        - $ref: "#/components/parameters/If-Match"
        - $ref: "#/components/parameters/If-None-Match"
        - $ref: "#/components/parameters/Idempotency-Key"
        - $ref: "#/components/parameters/Cellar-Request-Id"
      responses:
        "200": {$ref: "#/components/responses/Written"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/datastores/{datastore}/rows/{row}/{column}/history:
    parameters:
      - $ref: "#/components/parameters/datastore"
      - $ref: "#/components/parameters/row"
      - $ref: "#/components/parameters/column"
    get:
      operationId: listCellHistory
      summary: List a cell's versions, newest first, tombstones included
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/consistency"
        - $ref: "#/components/parameters/r"
      responses:
        "200": {$ref: "#/components/responses/Cells"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/datastores/{datastore}/rows/{row}:
    parameters:
      - $ref: "#/components/parameters/datastore"
      - $ref: "#/components/parameters/row"
    get:
      operationId: listRowCells
      summary: List a row's live cells in column order; from and to bound the column
      parameters:
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/descending"
        - $ref: "#/components/parameters/asOf"
        - $ref: "#/components/parameters/scanLimit"
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/consistency"
        - $ref: "#/components/parameters/r"
      responses:
        "200": {$ref: "#/components/responses/Cells"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/datastores/{datastore}/rows/{row}/erase:
    parameters:
      - $ref: "#/components/parameters/datastore"
      - $ref: "#/components/parameters/row"
    post:
      operationId: eraseRow
      summary: Remove a row with all its history, from every replica
      parameters:
        - $ref: "#/components/parameters/Idempotency-Key"
        - $ref: "#/components/parameters/Cellar-Request-Id"
      responses:
        "200":
          description: How many versions were removed
          content: {application/json: {schema: {type: object, properties: {versions: {type: integer}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/datastores/{datastore}/keys/{shardKey}/erase:
    parameters:
      - $ref: "#/components/parameters/datastore"
      - {name: shardKey, in: path, required: true, description: Without the delimiter, schema: {type: string}}
    post:
      operationId: eraseShardKey
      summary: Remove every row of a shard key with all its history, from every replica
      parameters:
        - {name: limit, in: query, description: "Stop after the rows of about this many versions, and answer next", schema: {type: integer, minimum: 1, maximum: 1000}}
        - {name: after, in: query, description: The next of an earlier answer, schema: {type: string}}
        - $ref: "#/components/parameters/Idempotency-Key"
        - $ref: "#/components/parameters/Cellar-Request-Id"
      responses:
        "200":
          description: How many versions were removed. With a limit, next is null once no row is left.
          content: {application/json: {schema: {type: object, properties: {versions: {type: integer}, next: {type: [string, "null"]}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/datastores/{datastore}/rows:
    parameters:
      - $ref: "#/components/parameters/datastore"
    get:
      operationId: scanCells
      summary: List all live cells; under range partitioning in key order, with from and to bounding the row
      parameters:
        - $ref: "#/components/parameters/from"
        - $ref: "#/components/parameters/to"
        - $ref: "#/components/parameters/descending"
        - $ref: "#/components/parameters/asOf"
        - $ref: "#/components/parameters/scanLimit"
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/consistency"
        - $ref: "#/components/parameters/r"
      responses:
        "200": {$ref: "#/components/responses/Cells"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/datastores/{datastore}/batch:
    parameters:
      - $ref: "#/components/parameters/datastore"
    post:
      operationId: runBatch
      summary: Run up to 1,000 gets and writes, in at most 17 MiB
      description: >-
        Each result stands alone. An atomic batch must stay within one shard key; if it fails, the
        answer is the failing operation's problem with its index.
      parameters:
        - $ref: "#/components/parameters/r"
        - $ref: "#/components/parameters/w"
        - $ref: "#/components/parameters/Idempotency-Key"
        - $ref: "#/components/parameters/Cellar-Request-Id"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [operations]
              additionalProperties: false
              properties:
                atomic: {type: boolean, default: false}
                consistency: {enum: [strong, stale], default: strong}
                operations: {type: array, maxItems: 1000, items: {$ref: "#/components/schemas/Operation"}}
      responses:
        "200":
          description: A result for each operation, in order
          content:
            application/json:
              schema:
                type: object
                properties:
                  results:
                    type: array
                    items:
                      type: object
                      required: [status]
                      properties:
                        status: {type: integer}
                        version: {type: integer}
                        position: {type: integer}
                        repeated: {type: boolean}
                        body: {}
                        bodyUnavailable: {type: boolean}
                        cell: {$ref: "#/components/schemas/Cell"}
                        code: {type: string}
                        detail: {type: string}
        default: {$ref: "#/components/responses/Problem"}

  # Transactions

  /v1/transactions:
    post:
      operationId: runTransaction
      summary: Run up to 100 gets, checks, writes and sends, in at most 4 MiB, all or nothing
      description: >-
        The operations may be in any datastores in leader mode, and in any queues. If one fails, the
        answer is its problem with its index, and nothing is written.
      parameters:
        - $ref: "#/components/parameters/Idempotency-Key"
        - $ref: "#/components/parameters/Cellar-Request-Id"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              additionalProperties: false
              properties:
                operations: {type: array, minItems: 1, maxItems: 100, description: Required unless there is once, items: {$ref: "#/components/schemas/TransactionOperation"}}
                once:
                  type: object
                  description: Makes it take effect once for a change. Give datastore and group, or queue.
                  required: [change]
                  additionalProperties: false
                  properties:
                    datastore: {type: string}
                    group: {type: string}
                    queue: {type: string}
                    change: {type: string, description: The change's id}
                    probe: {type: boolean, description: "Only asks whether a step has been taken, with no operations"}
                    begin: {type: string, minLength: 1, maxLength: 255, description: "Names and notes a try at making the steps' writes outside a transaction. It is refused if an earlier try is in doubt."}
                    cancel: {type: string, minLength: 1, maxLength: 255, description: Names such a try that has written nothing}
                    steps:
                      type: array
                      description: Tell several transactions of one change apart. It takes effect only if none has been taken.
                      minItems: 1
                      maxItems: 100
                      items:
                        type: object
                        required: [name]
                        additionalProperties: false
                        properties:
                          name: {type: string, maxLength: 4096}
                          memo: {type: string, maxLength: 255, description: A later delivery gets it back}
                          write: {type: integer, minimum: 1, description: "With N, the step counts as taken if its write has been made under the idempotency key CHANGE/GROUP/N. Writes go with steps in order."}
      responses:
        "200":
          description: It has committed, and every shard has applied it
          content:
            application/json:
              schema:
                type: object
                required: [results, time]
                properties:
                  time: {type: string, format: date-time, description: The time of every version that it wrote}
                  repeated: {type: boolean, description: An earlier request with the key or the change committed it}
                  earlier:
                    type: object
                    description: An earlier delivery of the change has taken this step. Nothing was written, and there are no results.
                    required: [step, memo]
                    properties:
                      step: {type: integer}
                      memo: {type: string}
                  results:
                    type: array
                    items:
                      type: object
                      required: [status]
                      properties:
                        status: {type: integer}
                        version: {type: integer}
                        position: {type: integer}
                        id: {type: string, description: Of a message}
                        repeated: {type: boolean}
                        body: {}
                        bodyUnavailable: {type: boolean}
                        cell: {$ref: "#/components/schemas/Cell"}
                        code: {type: string}
                        detail: {type: string}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: listTransactions
      summary: List the last 24 hours' transactions that wrote on several shards, in no order
      description: After a recovery, these are the ones that may be left in part. A page may be short or empty.
      parameters:
        - {name: since, in: query, description: The earliest commit time, schema: {type: string, format: date-time}}
        - {name: shard, in: query, description: Only those that wrote on this shard, schema: {type: string}}
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/after"
      responses:
        "200":
          description: One page
          content:
            application/json:
              schema:
                type: object
                properties:
                  transactions:
                    type: array
                    items:
                      type: object
                      properties:
                        time: {type: string, format: date-time}
                        shards: {type: array, items: {type: string}}
                        datastores: {type: array, items: {type: string}}
                  next: {$ref: "#/components/schemas/Next"}
        default: {$ref: "#/components/responses/Problem"}

  # Changes, groups and queues

  # Finding and counting

  /v1/datastores/{datastore}/find:
    parameters:
      - $ref: "#/components/parameters/datastore"
    post:
      operationId: findCells
      summary: List the cells that match a condition, through an index if one fits
      parameters:
        - $ref: "#/components/parameters/r"
      requestBody:
        content:
          application/json:
            schema:
              allOf: [{$ref: "#/components/schemas/Query"}]
              unevaluatedProperties: false
              properties:
                select: {type: array, maxItems: 100, items: {type: string}, description: The paths to keep of each body}
                orderBy: {type: string, description: A path}
                descending: {type: boolean, default: false}
                limit: {type: integer, minimum: 1, maximum: 10000, default: 100}
      responses:
        "200":
          description: One page, which can be empty while next is not null; or with explain, the plan
          content:
            application/json:
              schema:
                oneOf:
                  - $ref: "#/components/schemas/QueryPlan"
                  - type: object
                    required: [cells]
                    properties:
                      cells: {type: array, items: {$ref: "#/components/schemas/Cell"}}
                      next: {$ref: "#/components/schemas/Next"}
                      asOf: {$ref: "#/components/schemas/Moment"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/datastores/{datastore}/aggregate:
    parameters:
      - $ref: "#/components/parameters/datastore"
    post:
      operationId: aggregateCells
      summary: Count and total the cells that match a condition, in up to 10,000 groups
      parameters:
        - $ref: "#/components/parameters/r"
      requestBody:
        required: true
        content:
          application/json:
            schema:
              allOf: [{$ref: "#/components/schemas/Query"}]
              unevaluatedProperties: false
              properties:
                groupBy: {type: array, maxItems: 8, items: {type: string}, description: Paths}
                values:
                  type: object
                  maxProperties: 32
                  description: Totals by name. Each has one function and its path; count takes true for the cells themselves.
                  additionalProperties:
                    type: object
                    minProperties: 1
                    maxProperties: 1
                    additionalProperties: false
                    properties:
                      count: {type: [boolean, string]}
                      sum: {type: string}
                      min: {type: string}
                      max: {type: string}
                      avg: {type: string}
      responses:
        "200":
          description: The groups in the order of their keys; or with explain, the plan
          content:
            application/json:
              schema:
                oneOf:
                  - $ref: "#/components/schemas/QueryPlan"
                  - type: object
                    required: [groups]
                    properties:
                      groups: {type: array, items: {type: object, properties: {key: {type: object}, values: {type: object}}}}
                      asOf: {$ref: "#/components/schemas/Moment"}
        "202":
          description: With progress, it is not done yet. Send the request again with next as after.
          content:
            application/json:
              schema: {type: object, properties: {progress: {type: number, minimum: 0, maximum: 1}, next: {type: string}}}
        default: {$ref: "#/components/responses/Problem"}

  # Indexes

  /v1/datastores/{datastore}/indexes:
    parameters:
      - $ref: "#/components/parameters/datastore"
    get:
      operationId: listIndexes
      summary: List a datastore's indexes in order of name
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/after"
      responses:
        "200":
          description: One page
          content:
            application/json:
              schema:
                type: object
                properties:
                  indexes: {type: array, items: {$ref: "#/components/schemas/Index"}}
                  next: {$ref: "#/components/schemas/Next"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/datastores/{datastore}/indexes/{index}:
    parameters:
      - $ref: "#/components/parameters/datastore"
      - $ref: "#/components/parameters/index"
    put:
      operationId: createIndex
      summary: Create an index, or change the backfillRate of one that exists just so
      description: It returns at once. The index is ready when its backfill has ended.
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/IndexSettings"}}}
      responses:
        "201": {$ref: "#/components/responses/Index"}
        "200": {$ref: "#/components/responses/Index"}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: getIndex
      summary: Show an index's state, progress and lag
      responses:
        "200": {$ref: "#/components/responses/Index"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: dropIndex
      summary: Drop an index
      responses:
        "204": {description: Dropped}
        default: {$ref: "#/components/responses/Problem"}
  /v1/datastores/{datastore}/indexes/{index}/query:
    parameters:
      - $ref: "#/components/parameters/datastore"
      - $ref: "#/components/parameters/index"
    post:
      operationId: queryIndex
      summary: Find live cells in the order of the index
      description: It answers 409 index-building until the index is ready.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              required: [where]
              additionalProperties: false
              properties:
                where:
                  type: object
                  description: Conditions on the index's first fields, with none skipped
                  additionalProperties:
                    oneOf:
                      - type: [string, number, boolean, "null"]
                      - type: object
                        additionalProperties: false
                        properties: {eq: {}, gt: {}, gte: {}, lt: {}, lte: {}}
                consistency: {enum: [strong, stale], default: strong, description: A stale query does not wait for the index}
                descending: {type: boolean, default: false}
                limit: {type: integer, minimum: 1, maximum: 1000, default: 100}
                after: {type: [string, "null"], description: The previous page's next}
      responses:
        "200": {$ref: "#/components/responses/Cells"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/datastores/{datastore}/indexes/{index}/verify:
    parameters:
      - $ref: "#/components/parameters/datastore"
      - $ref: "#/components/parameters/index"
    get:
      operationId: verifyIndex
      summary: Compare the next page of an index and its datastore
      parameters:
        - $ref: "#/components/parameters/after"
      responses:
        "200":
          description: What this page found
          content:
            application/json:
              schema:
                type: object
                properties:
                  cells: {type: integer, description: Cells checked}
                  entries: {type: integer, description: Entries checked}
                  missing: {type: array, items: {type: string}, description: Rows that lack an entry}
                  stray: {type: array, items: {type: string}, description: Rows with an entry too many}
                  next: {$ref: "#/components/schemas/Next"}
        default: {$ref: "#/components/responses/Problem"}

  # Backup and restore
  /v1/backup:
    post:
      operationId: runBackupStep
      summary: One step of `cellar backup` or `cellar restore`
      description: The encoding is private to those commands, which should be of the cluster's version. A backup's steps take the role `backup`, and a restore's `admin`.
      requestBody:
        required: true
        content: {application/octet-stream: {}}
      responses:
        "200":
          description: The step's result
          content: {application/octet-stream: {}}
        default: {$ref: "#/components/responses/Problem"}

  # Operating the cluster

  /v1/cluster:
    get:
      operationId: getCluster
      summary: Show the nodes, shards, moves and warnings
      responses:
        "200":
          description: The status. It is answered even while the catalog has no leader.
          content:
            application/json:
              schema:
                type: object
                properties:
                  healthy: {type: boolean, description: "The catalog has a leader, and each shard has one and all its voters"}
                  cluster: {type: string}
                  level: {type: integer, description: The cluster's feature level}
                  supportedLevel: {description: "The highest level that every node and gateway supports, or null while a node is not up"}
                  backup:
                    type: [object, "null"]
                    description: The last good backup, or null if there has been none
                    properties:
                      time: {type: string, description: What it is complete up to}
                      ageSeconds: {type: integer}
                  warnings:
                    type: array
                    description: The worst first
                    items: {type: object, properties: {code: {type: string}, severity: {enum: [critical, serious, warning, notice]}, detail: {type: string}}}
                  catalog: {type: object}
                  nodes:
                    type: array
                    items:
                      type: object
                      properties:
                        silentSeconds: {type: [integer, "null"], description: For how long it has been silent or failing}
                        replaceInSeconds: {type: [integer, "null"], description: When a suspect node is due for replacement}
                  shards: {type: array, items: {type: object, properties: {bytes: {type: [integer, "null"], description: Null while it has no leader}}}}
                  moves: {type: array, items: {type: object}}
  /v1/cluster/level:
    put:
      operationId: raiseLevel
      summary: Raise the feature level for good; 409 if a node is down or does not support it
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, required: [level], properties: {level: {type: integer, minimum: 1}}}}}
      responses:
        "200":
          description: The cluster is at that level
          content: {application/json: {schema: {type: object, properties: {level: {type: integer}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/plan:
    get:
      operationId: getPlan
      summary: Show the orchestrator's next steps, or all that would follow from a what-if
      parameters:
        - {name: addNodes, in: query, schema: {type: integer, minimum: 1, maximum: 1000}}
        - {name: loseRack, in: query, schema: {type: string}}
        - {name: loseZone, in: query, schema: {type: string}}
      responses:
        "200":
          description: The steps. A what-if also has the other members.
          content:
            application/json:
              schema:
                type: object
                properties:
                  steps: {type: array, items: {type: object, properties: {kind: {type: string}, detail: {type: string}}}}
                  complete: {type: boolean, description: Whether the model came to rest}
                  moves: {type: integer}
                  movedBytes: {type: integer}
                  outcome: {type: object, description: The status in the end}
        default: {$ref: "#/components/responses/Problem"}
  /v1/events:
    get:
      operationId: listEvents
      summary: List who did what, and the orchestrator's latest 500 steps, newest first
      parameters:
        - {name: kind, in: query, description: "Only these kinds, with commas between", schema: {type: string}}
        - {name: except, in: query, description: All kinds but these, schema: {type: string}}
        - {name: actor, in: query, description: A token's name, schema: {type: string}}
        - {name: target, in: query, description: "Such as datastores/trips, with all that belongs to it", schema: {type: string}}
        - {name: key, in: query, description: "The key of an erasure or a pin, or a row of an erased shard key. It takes an admin.", schema: {type: string}}
        - {name: since, in: query, description: "An RFC 3339 time, or how long ago", schema: {type: string}}
        - {name: until, in: query, description: "The same, for the end, which is left out", schema: {type: string}}
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/after"
      responses:
        "200":
          description: One page
          content:
            application/json:
              schema:
                type: object
                properties:
                  events: {type: array, items: {$ref: "#/components/schemas/Event"}}
                  next: {$ref: "#/components/schemas/Next"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/reserve:
    get:
      operationId: getReserve
      summary: Show the reserve, and how auto is worked out
      responses:
        "200":
          description: The reserve, with the settings that it follows from
          content:
            application/json:
              schema:
                type: object
                properties:
                  wanted: {type: integer}
                  available: {type: integer}
                  voters: {type: integer}
                  outChance: {type: number, description: The share of the time that a node is out}
                  confidence: {type: number}
                  auto: {type: integer}
                  coverage: {type: array, items: {type: object, properties: {reserve: {type: integer}, chance: {type: number}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/settings:
    get:
      operationId: getSettings
      summary: Show the cluster's settings
      responses:
        "200": {$ref: "#/components/responses/Settings"}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      operationId: updateSettings
      summary: Change settings; null restores the default
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Settings"}}}
      responses:
        "200": {$ref: "#/components/responses/Settings"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/nodes/{node}/drain:
    parameters:
      - $ref: "#/components/parameters/node"
    put:
      operationId: drainNode
      summary: Remove a node; 409 if that would break replication
      responses:
        "200": {$ref: "#/components/responses/NodeIntent"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: cancelNodeDrain
      summary: Stop draining a node
      responses:
        "200": {$ref: "#/components/responses/NodeIntent"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/nodes/{node}/maintenance:
    parameters:
      - $ref: "#/components/parameters/node"
    put:
      operationId: startMaintenance
      summary: Keep a node from being replaced for a time
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, required: [for], properties: {for: {$ref: "#/components/schemas/Duration"}}}}}
      responses:
        "200": {$ref: "#/components/responses/NodeIntent"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: endMaintenance
      summary: End a node's maintenance
      responses:
        "200": {$ref: "#/components/responses/NodeIntent"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/shards/{shard}/drain:
    parameters:
      - $ref: "#/components/parameters/shard"
    put:
      operationId: drainShard
      summary: Remove a shard and its voters; 409 if its data has nowhere to go
      responses:
        "200": {$ref: "#/components/responses/ShardIntent"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: cancelShardDrain
      summary: Stop draining a shard
      responses:
        "200": {$ref: "#/components/responses/ShardIntent"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/shards/{shard}/recovery:
    parameters:
      - $ref: "#/components/parameters/shard"
    get:
      operationId: previewRecovery
      summary: Show what a recovery would rebuild, and what may be lost
      responses:
        "200": {$ref: "#/components/responses/Recovery"}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: recoverShard
      summary: Rebuild a shard that has lost its majority, or the shard named catalog, from a survivor
      responses:
        "200": {$ref: "#/components/responses/Recovery"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/datastores/{datastore}/split:
    parameters:
      - $ref: "#/components/parameters/datastore"
    post:
      operationId: splitPartition
      summary: Cut a partition in two; by default the largest, at its median
      parameters:
        - {name: partition, in: query, schema: {type: integer}}
        - {name: at, in: query, description: Cut just below this row's shard key, schema: {type: string}}
      responses:
        "200":
          description: The ids of the partition and of its halves
          content:
            application/json:
              schema:
                type: object
                properties:
                  partition: {type: integer}
                  lower: {type: integer}
                  upper: {type: integer}
        default: {$ref: "#/components/responses/Problem"}
  /v1/datastores/{datastore}/pins/{key}:
    parameters:
      - $ref: "#/components/parameters/datastore"
      - {name: key, in: path, required: true, description: "The shard key, or any row that has it", schema: {type: string}}
    put:
      operationId: pinKey
      summary: Put a shard key on a shard and keep it there
      requestBody:
        required: true
        content: {application/json: {schema: {type: object, required: [shard], properties: {shard: {type: string}}}}}
      responses:
        "200": {$ref: "#/components/responses/Pin"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: unpinKey
      summary: Leave a shard key to the balancer again
      responses:
        "200": {$ref: "#/components/responses/Pin"}
        default: {$ref: "#/components/responses/Problem"}

  # Security

  /v1/tokens:
    get:
      operationId: listTokens
      summary: List API tokens in order of name, without their secrets
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/after"
      responses:
        "200":
          description: One page
          content:
            application/json:
              schema:
                type: object
                properties:
                  tokens: {type: array, items: {$ref: "#/components/schemas/Token"}}
                  next: {$ref: "#/components/schemas/Next"}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: createToken
      summary: Create an API token
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Token"}}}}
      responses:
        "201":
          description: The token, with its secret as token. The secret is never shown again.
          content: {application/json: {schema: {$ref: "#/components/schemas/Token"}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/tokens/{token}:
    delete:
      operationId: revokeToken
      summary: Revoke an API token
      parameters:
        - {name: token, in: path, required: true, description: The token's name, schema: {$ref: "#/components/schemas/Name"}}
      responses:
        "200": {description: "Revoked on every node but those listed as unconfirmed", content: {application/json: {}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/tokens/{token}/reinstate:
    post:
      operationId: reinstateToken
      summary: Make a token valid again after a recovery of the catalog has suspended it
      parameters:
        - {name: token, in: path, required: true, description: The token's name, schema: {$ref: "#/components/schemas/Name"}}
      responses:
        "200": {description: "Valid on every node but those listed as unconfirmed", content: {application/json: {}}}
        default: {$ref: "#/components/responses/Problem"}

  # The change feed, consumer groups and queues

  /v1/datastores/{datastore}/changes:
    parameters:
      - $ref: "#/components/parameters/datastore"
    get:
      operationId: readChanges
      summary: Read changes, in order within each partition
      description: >-
        A cursor or a time behind what has been purged gets 410.
      parameters:
        - {name: cursor, in: query, description: From an earlier answer, schema: {type: string}}
        - {name: from, in: query, description: "start, now or a time, in the place of a cursor", schema: {type: string}}
        - {name: previous, in: query, description: Add the body that each change replaced, schema: {type: boolean}}
        - {name: wait, in: query, description: "Wait this long for a change, 60s at most", schema: {$ref: "#/components/schemas/Duration"}}
        - $ref: "#/components/parameters/scanLimit"
      responses:
        "200": {$ref: "#/components/responses/Changes"}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: readChangesByBody
      summary: The same, for a cursor that is too long for a URL
      parameters:
        - {name: from, in: query, description: "start, now or a time, in the place of a cursor", schema: {type: string}}
        - {name: previous, in: query, description: Add the body that each change replaced, schema: {type: boolean}}
        - {name: wait, in: query, description: "Wait this long for a change, 60s at most", schema: {$ref: "#/components/schemas/Duration"}}
        - $ref: "#/components/parameters/scanLimit"
      requestBody:
        content:
          application/json:
            schema: {type: object, properties: {cursor: {type: string}}}
      responses:
        "200": {$ref: "#/components/responses/Changes"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/datastores/{datastore}/groups:
    parameters:
      - $ref: "#/components/parameters/datastore"
    get:
      operationId: listGroups
      summary: List consumer groups with their lag
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/after"
      responses:
        "200": {$ref: "#/components/responses/Groups"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/queues:
    get:
      operationId: listQueues
      summary: List queues with their depth
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/after"
      responses:
        "200": {$ref: "#/components/responses/Groups"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/datastores/{datastore}/groups/{group}:
    parameters:
      - $ref: "#/components/parameters/datastore"
      - $ref: "#/components/parameters/group"
    put:
      operationId: createGroup
      summary: Create a group
      requestBody: {$ref: "#/components/requestBodies/GroupSettings"}
      responses:
        "201": {$ref: "#/components/responses/Group"}
        "200": {$ref: "#/components/responses/Group"}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: getGroup
      summary: Show a group and what it has left to do
      responses:
        "200": {$ref: "#/components/responses/Group"}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      operationId: updateGroup
      summary: Change visibility, maxAttempts or paused
      requestBody: {$ref: "#/components/requestBodies/GroupSettings"}
      responses:
        "200": {$ref: "#/components/responses/Group"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteGroup
      summary: Delete a group
      responses:
        "204": {description: Deleted}
        default: {$ref: "#/components/responses/Problem"}
  /v1/datastores/{datastore}/groups/{group}/rewind:
    parameters:
      - $ref: "#/components/parameters/datastore"
      - $ref: "#/components/parameters/group"
    post:
      operationId: rewindGroup
      summary: Move a group back or forward; it takes from alone
      requestBody: {$ref: "#/components/requestBodies/GroupSettings"}
      responses:
        "200": {$ref: "#/components/responses/Group"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/datastores/{datastore}/groups/{group}/poll:
    parameters:
      - $ref: "#/components/parameters/datastore"
      - $ref: "#/components/parameters/group"
    post:
      operationId: pollGroup
      summary: Lease the next batch of one partition
      requestBody: {$ref: "#/components/requestBodies/Poll"}
      responses:
        "200": {$ref: "#/components/responses/Batch"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/datastores/{datastore}/groups/{group}/ack:
    parameters:
      - $ref: "#/components/parameters/datastore"
      - $ref: "#/components/parameters/group"
    post:
      operationId: ackGroup
      summary: Acknowledge a batch
      requestBody: {$ref: "#/components/requestBodies/Settlement"}
      responses:
        "200": {description: Done}
        "409": {$ref: "#/components/responses/Problem"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/datastores/{datastore}/groups/{group}/nack:
    parameters:
      - $ref: "#/components/parameters/datastore"
      - $ref: "#/components/parameters/group"
    post:
      operationId: nackGroup
      summary: Report a failure, to be retried or parked
      requestBody: {$ref: "#/components/requestBodies/Settlement"}
      responses:
        "200": {description: Done}
        "409": {$ref: "#/components/responses/Problem"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/datastores/{datastore}/groups/{group}/extend:
    parameters:
      - $ref: "#/components/parameters/datastore"
      - $ref: "#/components/parameters/group"
    post:
      operationId: extendGroupLease
      summary: Keep a lease for longer
      requestBody: {$ref: "#/components/requestBodies/Settlement"}
      responses:
        "200": {description: Done}
        "409": {$ref: "#/components/responses/Problem"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/datastores/{datastore}/groups/{group}/release:
    parameters:
      - $ref: "#/components/parameters/datastore"
      - $ref: "#/components/parameters/group"
    post:
      operationId: releaseGroupLease
      summary: Give changes back without counting an attempt
      requestBody: {$ref: "#/components/requestBodies/Settlement"}
      responses:
        "200": {description: Done}
        "409": {$ref: "#/components/responses/Problem"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/datastores/{datastore}/groups/{group}/dead:
    parameters:
      - $ref: "#/components/parameters/datastore"
      - $ref: "#/components/parameters/group"
    get:
      operationId: listGroupDeadLetters
      summary: List dead letters, oldest first
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/after"
        - {name: bodies, in: query, schema: {type: boolean, default: true}}
      responses:
        "200": {$ref: "#/components/responses/DeadLetters"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: discardGroupDeadLetters
      summary: Discard every dead letter
      responses:
        "200": {$ref: "#/components/responses/Freed"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/datastores/{datastore}/groups/{group}/dead/replay:
    parameters:
      - $ref: "#/components/parameters/datastore"
      - $ref: "#/components/parameters/group"
    post:
      operationId: replayGroupDeadLetters
      summary: Replay every dead letter
      responses:
        "200": {$ref: "#/components/responses/Freed"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/datastores/{datastore}/groups/{group}/dead/{id}:
    parameters:
      - $ref: "#/components/parameters/datastore"
      - $ref: "#/components/parameters/group"
      - $ref: "#/components/parameters/changeId"
    delete:
      operationId: discardGroupDeadLetter
      summary: Discard a dead letter, and let its row go on
      responses:
        "200": {$ref: "#/components/responses/Freed"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/datastores/{datastore}/groups/{group}/dead/{id}/replay:
    parameters:
      - $ref: "#/components/parameters/datastore"
      - $ref: "#/components/parameters/group"
      - $ref: "#/components/parameters/changeId"
    post:
      operationId: replayGroupDeadLetter
      summary: Deliver a dead letter again, before its row's later changes
      responses:
        "200": {$ref: "#/components/responses/Freed"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/queues/{queue}:
    parameters:
      - $ref: "#/components/parameters/queue"
    put:
      operationId: createQueue
      summary: Create a queue
      requestBody: {$ref: "#/components/requestBodies/GroupSettings"}
      responses:
        "201": {$ref: "#/components/responses/Group"}
        "200": {$ref: "#/components/responses/Group"}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: getQueue
      summary: Show a queue and what it has left to do
      responses:
        "200": {$ref: "#/components/responses/Group"}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      operationId: updateQueue
      summary: Change visibility, maxAttempts or paused
      requestBody: {$ref: "#/components/requestBodies/GroupSettings"}
      responses:
        "200": {$ref: "#/components/responses/Group"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteQueue
      summary: Delete a queue
      responses:
        "204": {description: Deleted}
        default: {$ref: "#/components/responses/Problem"}
  /v1/queues/{queue}/messages:
    parameters:
      - $ref: "#/components/parameters/queue"
    post:
      operationId: sendMessage
      summary: Send the body as a message
      description: >-
        The Idempotency-Key is the deduplication id. It counts within the key, whatever the body.
      parameters:
        - {name: key, in: query, description: Messages with one key arrive in order, schema: {type: string}}
        - {name: delay, in: query, description: "Hides it for so long, up to 30d", schema: {$ref: "#/components/schemas/Duration"}}
        - $ref: "#/components/parameters/Idempotency-Key"
        - $ref: "#/components/parameters/Cellar-Request-Id"
      requestBody: {$ref: "#/components/requestBodies/Body"}
      responses:
        "200": {$ref: "#/components/responses/Sent"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/queues/{queue}/keys/{key}/erase:
    parameters:
      - $ref: "#/components/parameters/queue"
      - {name: key, in: path, required: true, schema: {type: string}}
    post:
      operationId: eraseQueueKey
      summary: Remove a key's waiting, leased, delayed, held and dead messages, from every replica
      parameters:
        - $ref: "#/components/parameters/Idempotency-Key"
        - $ref: "#/components/parameters/Cellar-Request-Id"
      responses:
        "200":
          description: How many stored versions were removed
          content: {application/json: {schema: {type: object, properties: {versions: {type: integer}}}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/queues/{queue}/poll:
    parameters:
      - $ref: "#/components/parameters/queue"
    post:
      operationId: pollQueue
      summary: Lease the next batch of one partition
      requestBody: {$ref: "#/components/requestBodies/Poll"}
      responses:
        "200": {$ref: "#/components/responses/Batch"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/queues/{queue}/ack:
    parameters:
      - $ref: "#/components/parameters/queue"
    post:
      operationId: ackQueue
      summary: Acknowledge a batch
      requestBody: {$ref: "#/components/requestBodies/Settlement"}
      responses:
        "200": {description: Done}
        "409": {$ref: "#/components/responses/Problem"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/queues/{queue}/nack:
    parameters:
      - $ref: "#/components/parameters/queue"
    post:
      operationId: nackQueue
      summary: Report a failure, to be retried or parked
      requestBody: {$ref: "#/components/requestBodies/Settlement"}
      responses:
        "200": {description: Done}
        "409": {$ref: "#/components/responses/Problem"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/queues/{queue}/extend:
    parameters:
      - $ref: "#/components/parameters/queue"
    post:
      operationId: extendQueueLease
      summary: Keep a lease for longer
      requestBody: {$ref: "#/components/requestBodies/Settlement"}
      responses:
        "200": {description: Done}
        "409": {$ref: "#/components/responses/Problem"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/queues/{queue}/release:
    parameters:
      - $ref: "#/components/parameters/queue"
    post:
      operationId: releaseQueueLease
      summary: Give changes back without counting an attempt
      requestBody: {$ref: "#/components/requestBodies/Settlement"}
      responses:
        "200": {description: Done}
        "409": {$ref: "#/components/responses/Problem"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/queues/{queue}/dead:
    parameters:
      - $ref: "#/components/parameters/queue"
    get:
      operationId: listQueueDeadLetters
      summary: List dead letters, oldest first
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/after"
        - {name: bodies, in: query, schema: {type: boolean, default: true}}
      responses:
        "200": {$ref: "#/components/responses/DeadLetters"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: discardQueueDeadLetters
      summary: Discard every dead letter
      responses:
        "200": {$ref: "#/components/responses/Freed"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/queues/{queue}/dead/replay:
    parameters:
      - $ref: "#/components/parameters/queue"
    post:
      operationId: replayQueueDeadLetters
      summary: Replay every dead letter
      responses:
        "200": {$ref: "#/components/responses/Freed"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/queues/{queue}/dead/{id}:
    parameters:
      - $ref: "#/components/parameters/queue"
      - $ref: "#/components/parameters/changeId"
    delete:
      operationId: discardQueueDeadLetter
      summary: Discard a dead letter, and let its row go on
      responses:
        "200": {$ref: "#/components/responses/Freed"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/queues/{queue}/dead/{id}/replay:
    parameters:
      - $ref: "#/components/parameters/queue"
      - $ref: "#/components/parameters/changeId"
    post:
      operationId: replayQueueDeadLetter
      summary: Deliver a dead letter again, before its row's later changes
      responses:
        "200": {$ref: "#/components/responses/Freed"}
        default: {$ref: "#/components/responses/Problem"}

  # Monitoring and the dashboard

  /metrics:
    get:
      operationId: getMetrics
      summary: This node's metrics, and on the catalog's leader the cluster's
      responses:
        "200": {description: Prometheus's text format, content: {text/plain: {}}}
        default: {$ref: "#/components/responses/Problem"}
  /v1/traffic:
    get:
      operationId: getTraffic
      summary: The whole cluster's throughput and latency, a point for every 2 s
      parameters:
        - {name: seconds, in: query, description: How far back, schema: {type: integer, minimum: 1, maximum: 300, default: 60}}
      responses:
        "200":
          description: The points, oldest first. They lack what silent nodes served.
          content:
            application/json:
              schema:
                type: object
                properties:
                  nodes: {type: integer, description: How many were asked}
                  silentNodes: {type: integer}
                  points:
                    type: array
                    items:
                      type: object
                      properties:
                        time: {type: string, format: date-time, description: The end of the 2 s}
                        reads: {type: number, description: Operations a second}
                        writes: {type: number}
                        failures: {type: number, description: Those answered with 429 or 5xx}
                        p50Millis: {type: [number, "null"], description: "Of requests, a batch being one"}
                        p99Millis: {type: [number, "null"]}
        default: {$ref: "#/components/responses/Problem"}
  /v1/lag:
    get:
      operationId: getLag
      summary: How far every group, queue and index that the token covers is behind
      responses:
        "200":
          description: Figures are null where some shard did not answer within 4 s.
          content:
            application/json:
              schema:
                type: object
                properties:
                  groups: {type: array, items: {$ref: "#/components/schemas/Backlog"}}
                  queues: {type: array, items: {$ref: "#/components/schemas/Backlog"}}
                  indexes:
                    type: array
                    items:
                      type: object
                      properties:
                        datastore: {type: string}
                        name: {type: string}
                        ready: {type: boolean}
                        progress: {type: [number, "null"], minimum: 0, maximum: 1}
                        lagSeconds: {type: [number, "null"]}
        default: {$ref: "#/components/responses/Problem"}
  /v1/datastores/{datastore}/partitions:
    parameters:
      - $ref: "#/components/parameters/datastore"
    get:
      operationId: listPartitions
      summary: Show each partition's size and load
      responses:
        "200":
          description: The partitions of the map, in order. Figures are null without a leader's report.
          content:
            application/json:
              schema:
                type: object
                properties:
                  partitioning: {enum: [hash, range, lookup]}
                  partitions:
                    type: array
                    items:
                      type: object
                      properties:
                        id: {type: integer}
                        from: {type: string}
                        to: {type: [string, "null"]}
                        shard: {type: string}
                        pinnedTo: {type: [string, "null"]}
                        movingTo: {type: [string, "null"]}
                        bytes: {type: [integer, "null"]}
                        load: {type: [integer, "null"], description: "Operations a second, over about a minute"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/datastores/{datastore}/row:
    parameters:
      - $ref: "#/components/parameters/datastore"
    get:
      operationId: listRowCellsByQuery
      summary: As rows/{row}, for browsers, which cannot put the keys . and .. in a path
      parameters:
        - {name: row, in: query, required: true, schema: {type: string}}
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/consistency"
      responses:
        "200": {$ref: "#/components/responses/Cells"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/datastores/{datastore}/history:
    parameters:
      - $ref: "#/components/parameters/datastore"
    get:
      operationId: listCellHistoryByQuery
      summary: As rows/{row}/{column}/history, for browsers
      parameters:
        - {name: row, in: query, required: true, schema: {type: string}}
        - {name: column, in: query, required: true, schema: {type: string}}
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/after"
        - $ref: "#/components/parameters/consistency"
      responses:
        "200": {$ref: "#/components/responses/Cells"}
        default: {$ref: "#/components/responses/Problem"}
  /:
    get:
      operationId: getDashboard
      summary: The dashboard
      responses:
        "200": {description: Its page, content: {text/html: {}}}
    post:
      operationId: callDynamoDb
      summary: DynamoDB's API, for the AWS SDKs
      parameters:
        - {name: X-Amz-Target, in: header, required: true, schema: {type: string}, example: DynamoDB_20120810.GetItem}
      requestBody: {required: true, content: {application/x-amz-json-1.0: {}}}
      responses:
        default: {description: "As DynamoDB answers, errors included", content: {application/x-amz-json-1.0: {}}}
  /dashboard/{file}:
    get:
      operationId: getDashboardFile
      summary: One of the dashboard's files
      parameters:
        - {name: file, in: path, required: true, schema: {type: string}}
      responses:
        "200": {description: "A script, style sheet or image"}
        default: {$ref: "#/components/responses/Problem"}

  # This node

  /health:
    get:
      operationId: getHealth
      summary: Whether the process answers
      responses:
        "200": {description: It does}
  /ready:
    get:
      operationId: getReadiness
      summary: Whether the node can serve data
      responses:
        "200": {description: It can}
        "503": {$ref: "#/components/responses/Problem"}
  /openapi.yaml:
    get:
      operationId: getOpenApi
      summary: This file
      responses:
        "200": {description: The API's description, content: {application/yaml: {}}}

components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: "On a cluster with credentials, for all but /health, /ready and static files"}
  parameters:
    datastore: {name: datastore, in: path, required: true, schema: {$ref: "#/components/schemas/Name"}}
    row: {name: row, in: path, required: true, description: "1 to 1,024 bytes of UTF-8, percent-encoded", schema: {type: string}}
    column: {name: column, in: path, required: true, description: "1 to 1,400 bytes of UTF-8, percent-encoded", schema: {type: string}}
    index: {name: index, in: path, required: true, schema: {$ref: "#/components/schemas/Name"}}
    node: {name: node, in: path, required: true, description: An id or an address, schema: {type: string}}
    shard: {name: shard, in: path, required: true, schema: {type: string}}
    group: {name: group, in: path, required: true, schema: {$ref: "#/components/schemas/Name"}}
    queue: {name: queue, in: path, required: true, schema: {$ref: "#/components/schemas/Name"}}
    changeId: {name: id, in: path, required: true, description: A change's id, schema: {type: string}}
    limit: {name: limit, in: query, description: A page also ends after about 4 MiB, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
    scanLimit: {name: limit, in: query, description: A page also ends after about 4 MiB and may be short, schema: {type: integer, minimum: 1, maximum: 10000, default: 100}}
    descending: {name: descending, in: query, description: List from the end of the range to its start, schema: {type: boolean, default: false}}
    after: {name: after, in: query, description: The previous page's next, schema: {type: string}}
    from: {name: from, in: query, description: Inclusive, schema: {type: string}}
    to: {name: to, in: query, description: Exclusive, schema: {type: string}}
    asOf: {name: asOf, in: query, description: "Read what was latest at this time, which may be at most 5 s ahead", schema: {type: string, format: date-time}}
    consistency: {name: consistency, in: query, description: A stale read may go to any replica, schema: {enum: [strong, stale], default: strong}}
    r: {name: r, in: query, description: How many replicas of a leaderless datastore must answer, schema: {type: integer, minimum: 1, maximum: 9}}
    w: {name: w, in: query, description: How many replicas of a leaderless datastore must commit, schema: {type: integer, minimum: 1, maximum: 9}}
    version: {name: version, in: query, description: "Above the latest, or a stored version with the same body; else 409", schema: {type: integer, minimum: 1}}
    ttl: {name: ttl, in: query, description: The cell vanishes after this long, schema: {$ref: "#/components/schemas/Duration"}}
    where: {name: where, in: query, description: "Write only if the live body matches; else 412. An absent cell never matches.", content: {application/json: {schema: {$ref: "#/components/schemas/Where"}}}}
    Prefer: {name: Prefer, in: header, description: "With return=representation, the answer has the new body", schema: {type: string}}
    If-Match: {name: If-Match, in: header, description: "Up to 100 ETags, of which the version must have one, or * for any live version; else 412. A weak tag matches nothing.", schema: {type: string}}
    If-None-Match: {name: If-None-Match, in: header, description: "* for an absent cell, or up to 100 ETags that the version must not have; else 412, or 304 on a read", schema: {type: string}}
    Idempotency-Key:
      name: Idempotency-Key
      in: header
      description: >-
        For 24 hours, the same key on the same cell returns the first result. One that has
        ";refusals=N;run=R" in it is refused with 400.
      schema: {type: string, maxLength: 255}
    Cellar-Request-Id: {name: Cellar-Request-Id, in: header, description: "The same, for 5 minutes; meant for a client's own retries", schema: {type: string, maxLength: 255}}
  headers:
    ETag: {description: "The version's position, in quotes", schema: {type: string}}
  requestBodies:
    GroupSettings:
      content: {application/json: {schema: {$ref: "#/components/schemas/GroupSettings"}}}
    Poll:
      content:
        application/json:
          schema:
            type: object
            properties:
              max: {type: integer, minimum: 1, maximum: 1000, default: 100}
              wait: {type: string, default: 0s, description: 60s at most}
              visibility: {$ref: "#/components/schemas/Duration"}
    Settlement:
      required: true
      content:
        application/json:
          schema:
            type: object
            properties:
              receipt: {type: string}
              failed: {type: string, description: "nack: the id of the change that failed; those before it are done"}
              error: {type: string, description: "nack: why; 500 characters are kept"}
              delay: {type: string, description: "nack: a duration, in the place of the back-off"}
              visibility: {type: string, description: "extend: a duration, counted from now"}
              from: {type: string, description: "release: the id of the first change to give back; those before it are done"}
    Body:
      required: true
      description: >-
        Any JSON value of up to 16 MiB and 256 levels, in UTF-8 and not compressed. It needs no
        Content-Type. One that names a kind of patch is 415, except for a merge patch under PATCH.
      content: {application/json: {schema: {}}}
    DatastoreSettings:
      content: {application/json: {schema: {$ref: "#/components/schemas/DatastoreSettings"}}}
  responses:
    Changes:
      description: One page of the feed
      content:
        application/json:
          schema:
            type: object
            properties:
              changes: {type: array, items: {$ref: "#/components/schemas/Change"}}
              cursor: {type: string}
              caughtUp: {type: boolean, description: No partition had more}
        application/vnd.cellar.page.v1:
          schema: {description: "The same in the Java client's binary form, if this type comes first in Accept"}
    Group:
      description: The group or queue
      content: {application/json: {schema: {$ref: "#/components/schemas/Group"}}}
    Groups:
      description: One page, under groups or queues
      content:
        application/json:
          schema:
            type: object
            properties:
              groups: {type: array, items: {$ref: "#/components/schemas/Group"}}
              queues: {type: array, items: {$ref: "#/components/schemas/Group"}}
              next: {$ref: "#/components/schemas/Next"}
    Batch:
      description: A leased batch, or no changes and a null receipt
      content:
        application/json:
          schema:
            type: object
            properties:
              receipt: {type: [string, "null"]}
              changes: {type: array, items: {$ref: "#/components/schemas/Change"}}
              visibilityMillis: {type: integer, description: How long the lease lasts}
    DeadLetters:
      description: One page
      content:
        application/json:
          schema:
            type: object
            properties:
              changes: {type: array, items: {$ref: "#/components/schemas/Change"}}
              next: {$ref: "#/components/schemas/Next"}
    Freed:
      description: How many dead letters were affected
      content:
        application/json:
          schema:
            type: object
            properties:
              replayed: {type: integer}
              discarded: {type: integer}
    Sent:
      description: A majority of the shard has the message on disk
      content:
        application/json:
          schema:
            type: object
            properties:
              id: {type: string}
              repeated: {type: boolean, description: An earlier request sent it}
    Problem:
      description: An error
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}
    Datastore:
      description: The datastore
      content: {application/json: {schema: {$ref: "#/components/schemas/Datastore"}}}
    Settings:
      description: All the settings
      content: {application/json: {schema: {$ref: "#/components/schemas/Settings"}}}
    Index:
      description: The index
      content: {application/json: {schema: {$ref: "#/components/schemas/Index"}}}
    NodeIntent:
      description: What is intended for the node
      content: {application/json: {schema: {type: object, properties: {id: {type: string}, draining: {type: boolean}, maintenanceUntil: {type: [string, "null"]}}}}}
    ShardIntent:
      description: What is intended for the shard
      content: {application/json: {schema: {type: object, properties: {id: {type: string}, draining: {type: boolean}}}}}
    Recovery:
      description: The shard, after the catalog if that has lost its majority too
      content: {application/json: {schema: {type: object, properties: {groups: {type: array, items: {type: object, properties: {id: {type: string}, survivor: {type: string}, mayLose: {type: string}}}}}}}}
    Pin:
      description: The key's partition, and the shard that it is on now
      content: {application/json: {schema: {type: object, properties: {partition: {type: integer}, shard: {type: string}, pinnedTo: {type: [string, "null"]}}}}}
    Written:
      description: "A majority of the shard, or w replicas, have the write on disk"
      headers:
        ETag: {$ref: "#/components/headers/ETag"}
      content:
        application/json:
          schema:
            type: object
            required: [version, position]
            properties:
              version: {type: integer}
              position: {type: integer}
              repeated: {type: boolean, description: An earlier request wrote this}
              body: {description: "The new body, if it was asked for"}
              bodyUnavailable: {type: boolean, description: "The new body was asked for, and is gone or did not fit"}
    Cells:
      description: One page. It can be empty while next is not null.
      content:
        application/json:
          schema:
            type: object
            properties:
              cells: {type: array, items: {$ref: "#/components/schemas/Cell"}}
              next: {$ref: "#/components/schemas/Next"}
        application/vnd.cellar.page.v1:
          schema: {description: "The same in the Java client's binary form, if this type comes first in Accept"}
  schemas:
    Backlog:
      type: object
      properties:
        datastore: {type: string, description: Of a group only}
        name: {type: string}
        paused: {type: boolean}
        lag: {type: [integer, "null"], description: Changes or messages that are not acknowledged}
        exact: {type: [boolean, "null"], description: "If false, there are at least that many"}
        lagSeconds: {type: [number, "null"]}
        dead: {type: [integer, "null"]}
        held: {type: [integer, "null"], description: Those that wait behind dead letters}
        resting: {type: [integer, "null"], description: The keys that wait for a retry}
        delayed: {type: [integer, "null"], description: The messages that are not due yet}
        stalledPartitions: {type: [integer, "null"]}
    Name: {type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9_.-]{0,63}$"}
    Duration: {type: string, pattern: "^[0-9]+(ms|s|m|h|d)$"}
    Next: {type: [string, "null"], description: Pass it as after; null at the end}
    Event:
      type: object
      description: A step of the orchestrator has null from actor on
      properties:
        number: {type: integer, format: int64, description: Later events have higher numbers}
        time: {type: string, format: date-time}
        kind: {type: string}
        detail: {type: string}
        actor: {type: [string, "null"], description: "The token's name, (credentials) or (anonymous)"}
        address: {type: [string, "null"], description: The IP address that the request came from}
        node: {type: [string, "null"], description: The node that took the request}
        target: {type: [string, "null"], description: "What it acted on, such as datastores/trips"}
        outcome: {enum: [done, failed, unknown, null]}
    Token:
      type: object
      required: [name, role]
      properties:
        name: {$ref: "#/components/schemas/Name"}
        role: {enum: [read, write, backup, admin]}
        datastores: {type: [array, "null"], minItems: 1, maxItems: 64, items: {$ref: "#/components/schemas/Name"}, description: "With this or queues, it sees only what they name"}
        queues: {type: [array, "null"], minItems: 1, maxItems: 64, items: {$ref: "#/components/schemas/Name"}}
        created: {type: string, format: date-time, readOnly: true}
        expires: {type: [string, "null"], description: "When it stops working. A request may give a lifetime such as 90d instead."}
        expired: {type: boolean, readOnly: true, description: Present once it has expired}
        token: {type: string, readOnly: true}
        accessKeyId: {type: string, readOnly: true, description: "With secretAccessKey, the same token for DynamoDB's API"}
        secretAccessKey: {type: string, readOnly: true}
        suspended: {type: boolean, readOnly: true, description: Present until it is reinstated after a recovery of the catalog}
        unconfirmed: {type: array, items: {type: string}, readOnly: true, description: Nodes that may not know of it yet}
    Problem:
      type: object
      required: [status, code, detail]
      properties:
        type: {type: string}
        title: {type: string}
        status: {type: integer}
        code: {type: string, description: Stable}
        detail: {type: string, description: "Names the cause, in about 400 characters at most"}
        index: {type: integer, description: The operation that failed an atomic batch or a transaction}
    Settings:
      type: object
      additionalProperties: false
      properties:
        replication: {type: integer, minimum: 1, maximum: 7, default: 3}
        reserve: {type: [string, number], default: auto, description: "auto, a number of nodes, or a share such as 0.5/shard"}
        deadAfter: {$ref: "#/components/schemas/Duration", default: 5m}
        moveWindow: {type: [string, "null"], description: "Daily hours such as 22:00-06:00 Europe/Paris"}
        moveRate: {type: [string, integer], default: 32MiB/s, description: For each move}
        failureRate: {type: [number, string], default: 0.05, description: A node's chance of failing in a year}
        replaceTime: {$ref: "#/components/schemas/Duration", default: 1d}
        slowRequest: {type: string, default: 1s, description: "A request that takes longer is logged; or off"}
        purgeRate: {type: [integer, string], description: "Rows a second that each shard purges, or off"}
    DatastoreSettings:
      type: object
      properties:
        partitioning: {enum: [hash, range, lookup], default: hash}
        partitions: {type: integer, minimum: 1, maximum: 1024}
        shardKeyDelimiter: {type: [string, "null"], description: Rows that agree up to it share a shard key}
        splitSize: {type: [string, integer, "null"], default: 1GiB, description: "A size, or off"}
        ttl: {type: [string, "null"], description: For writes that give none}
        keepVersions: {type: [integer, "null"], minimum: 1, description: By default all are kept}
        keepFor: {type: [string, "null"], description: "How long a replaced version or a tombstone stays, such as 7d. By default for ever; leader mode only."}
        mode: {enum: [leader, leaderless], default: leader}
        n: {type: integer, minimum: 1, maximum: 9, default: 3, description: Replicas of a leaderless datastore}
        r: {type: [integer, "null"], minimum: 1, description: Replicas that a read needs; a majority of n by default}
        w: {type: [integer, "null"], minimum: 1, description: Replicas that a write needs; a majority of n by default}
    Datastore:
      allOf:
        - $ref: "#/components/schemas/DatastoreSettings"
        - type: object
          properties:
            name: {type: string}
            bytes: {type: [integer, "null"], description: "Null while it cannot be measured, as when a shard has no leader"}
    Cell:
      type: object
      required: [row, column, version, position, time]
      properties:
        row: {type: string}
        column: {type: string}
        version: {type: integer}
        position: {type: integer, description: Microseconds since the epoch}
        time: {type: string, format: date-time}
        expires: {type: string, format: date-time}
        deleted: {const: true, description: "A tombstone, which has no body"}
        body: {}
    IndexSettings:
      type: object
      required: [column, fields]
      properties:
        column: {type: string}
        fields: {type: array, minItems: 1, maxItems: 8, items: {type: string}, description: Dotted paths}
        partitioning: {enum: [hash, range], default: hash}
        include: {type: array, maxItems: 32, items: {type: string}, description: Paths that a find can select without fetching cells}
        unique: {type: boolean, default: false, description: A write that brings the value of another live cell gets 409 unique-violation}
        backfillRate: {type: integer, minimum: 1, default: 50000, description: Versions read a second; the default applies only while a shard has other work}
    Index:
      allOf:
        - $ref: "#/components/schemas/IndexSettings"
        - type: object
          properties:
            name: {type: string}
            state: {enum: [building, ready, failed]}
            failure: {type: string, description: Why a unique index has failed and enforces nothing}
            duplicates: {type: array, maxItems: 100, items: {type: array, items: {type: string}}, description: The rows that had each value that a build found in several cells}
            progress: {type: [number, "null"], description: From 0 to 1; null while a shard does not answer}
            lagMillis: {type: [integer, "null"], description: The age of the oldest change not yet indexed; null while building or while a shard does not answer}
            partitions: {type: integer}
            bytes: {type: [integer, "null"], description: "Null while it cannot be measured, as when a shard has no leader"}
    Change:
      type: object
      description: A version of a cell, or a queue's message, which has a key and no row, column or version
      required: [id, position, time]
      properties:
        id: {type: string, description: The same on every delivery}
        row: {type: string}
        column: {type: string}
        version: {type: integer}
        key: {type: [string, "null"]}
        position: {type: integer}
        time: {type: string, format: date-time}
        expires: {type: string, format: date-time}
        op: {enum: [insert, update, delete], description: Not for a message}
        deleted: {const: true}
        body: {}
        previous: {description: "The body that it replaced, if that was asked for"}
        previousUnavailable: {const: true, description: That body has been purged or erased}
        attempt: {type: integer, description: "From a group or queue, counting from 1"}
        error: {type: string, description: Why a dead letter last failed}
        parked: {type: string, format: date-time}
    GroupSettings:
      type: object
      properties:
        from: {type: string, description: "Groups need it: start, now or a time"}
        columns: {type: [array, "null"], items: {type: string}, maxItems: 32, description: Groups only; by default all}
        where: {type: [object, "null"], description: "Groups only: a condition of up to 8 KiB on the new body. Deletes always pass."}
        previous: {type: boolean, default: false, description: "Groups only: changes have the bodies that they replaced"}
        partitions: {type: integer, minimum: 1, maximum: 1024, description: Queues only}
        ordered: {type: boolean, default: true, description: "Queues only, and fixed at creation. If false, no message holds back another."}
        visibility: {type: string, default: 30s, description: From 100ms to 12h}
        maxAttempts: {type: integer, minimum: 1, default: 10}
        paused: {type: boolean, default: false}
    Group:
      allOf:
        - $ref: "#/components/schemas/GroupSettings"
        - type: object
          properties:
            name: {type: string}
            lag: {type: integer, description: "A group's unacknowledged changes, without dead and held ones"}
            depth: {type: integer, description: The same for a queue}
            exact: {type: boolean, description: False if counting stopped early}
            lagSeconds: {type: number, description: The age of the oldest of them}
            leased: {type: integer}
            dead: {type: integer}
            held: {type: integer, description: Changes that wait behind dead letters}
            resting: {type: integer, description: Keys that wait for a retry}
            delayed: {type: integer, description: A queue's messages that are not due yet}
            stalledPartitions: {type: integer, description: Those with no room for another dead letter or another key}
    Moment: {type: [string, "null"], format: date-time, description: The moment that is shown; null on a leaderless datastore unless one was asked for}
    Query:
      type: object
      properties:
        where: {$ref: "#/components/schemas/Where"}
        column: {type: string, description: "A column, or * for all. The default is BASE, or all in a DynamoDB table."}
        shardKey: {type: string, description: Read only this key's rows}
        asOf: {type: string, format: date-time}
        consistency: {enum: [strong, stale], default: strong}
        explain: {type: boolean, default: false}
        progress: {type: boolean, default: false, description: "Answer within about a second, if need be with only a cursor"}
        after: {type: string, description: The previous answer's next}
    QueryPlan:
      type: object
      required: [index]
      properties:
        index: {type: [string, "null"]}
        reads: {enum: [index, shardKey, all]}
        covered: {type: boolean, description: Whether the index holds every field that is needed}
        sorts: {type: boolean, description: Whether each page is picked from all the matching cells}
        suggestedIndex:
          type: [object, "null"]
          properties:
            fields: {type: array, items: {type: string}}
            partitioning: {enum: [hash, range]}
    Where:
      type: object
      description: >-
        All members must hold. Each is a dotted path with a value to equal, or with an object of eq, ne,
        gt, gte, lt, lte, in, exists, prefix and contains. $and and $or take arrays of such objects, and
        $not takes one.
    Steps:
      description: An RFC 6902 JSON Patch, with incr and append. A step that cannot apply is 409 patch-failed.
      type: array
      maxItems: 10000
      items:
        type: object
        required: [op, path]
        properties:
          op: {enum: [add, remove, replace, move, copy, test, incr, append]}
          path: {type: string}
          from: {type: string}
          value: {}
    TransactionOperation:
      type: object
      description: A send takes queue, key, delay and body. Any other needs datastore, row and column.
      required: [op]
      additionalProperties: false
      properties:
        op: {enum: [get, put, patch, update, delete, check, send]}
        datastore: {type: string}
        row: {type: string}
        column: {type: string}
        queue: {type: string}
        key: {type: string, description: Messages with one key stay in order}
        delay: {$ref: "#/components/schemas/Duration"}
        body: {}
        ifMatch: {type: [integer, string], description: "A position, or *"}
        ifAbsent: {type: boolean}
        where: {$ref: "#/components/schemas/Where"}
        return: {type: boolean, description: The result has the new body}
        version: {type: integer, minimum: 1, description: It must be above the latest}
        ttl: {$ref: "#/components/schemas/Duration"}
    Operation:
      type: object
      required: [op, row, column]
      additionalProperties: false
      properties:
        op: {enum: [get, put, patch, update, delete, check]}
        row: {type: string}
        column: {type: string}
        body: {}
        ifMatch: {type: [integer, string], description: "A position, or *"}
        ifAbsent: {type: boolean}
        where: {$ref: "#/components/schemas/Where"}
        return: {type: boolean, description: The result has the new body}
        version: {type: integer, minimum: 1}
        ttl: {$ref: "#/components/schemas/Duration"}
        idempotencyKey: {type: string, maxLength: 255}
        requestId: {type: string, maxLength: 255}
