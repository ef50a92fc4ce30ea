package dev.cellar.dynamo;

import static dev.cellar.json.JsonBuffer.syntax;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.cellar.api.ErrorCode;
import dev.cellar.auth.Grant.Role;
import dev.cellar.catalog.DatastoreDescriptor;
import dev.cellar.catalog.NodeClock;
import dev.cellar.catalog.Partition;
import dev.cellar.error.ProblemException;
import dev.cellar.feed.FeedChange;
import dev.cellar.feed.FeedService;
import dev.cellar.feed.ListLineages;
import dev.cellar.feed.PartitionPage;
import dev.cellar.feed.ReadPartition;
import dev.cellar.http.JsonFields;
import dev.cellar.item.DynamoException;
import dev.cellar.json.JsonBuffer;
import dev.cellar.model.TokenRange;
import dev.cellar.routing.FanOut;
import dev.cellar.routing.ShardRouter;
import dev.cellar.util.Bytes;
import dev.cellar.util.Deadline;
import java.math.BigDecimal;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The operations of DynamoDB Streams, on the change feed. */
record StreamOperations(ShardRouter router, NodeClock clock) {
  private static final int MAX_LISTED = 100;
  private static final int MAX_RECORDS = 1000;
  private static final long PAGE_BYTES = 1 << 20;

  private enum IteratorType {
    TRIM_HORIZON,
    LATEST,
    AT_SEQUENCE_NUMBER,
    AFTER_SEQUENCE_NUMBER
  }

  private enum ShardFilterType {
    CHILD_SHARDS
  }

  List<DynamoOperation> operations() {
    return Stream.of(
            DynamoOperation.ofTree("ListStreams", Role.READ, this::list)
                .taking("TableName", "Limit", "ExclusiveStartStreamArn"),
            DynamoOperation.ofTree("DescribeStream", Role.READ, this::describe)
                .taking("StreamArn", "Limit", "ExclusiveStartShardId", "ShardFilter"),
            DynamoOperation.ofTree("GetShardIterator", Role.READ, this::iterator)
                .taking("StreamArn", "ShardId", "ShardIteratorType", "SequenceNumber"),
            DynamoOperation.of("GetRecords", Role.READ, this::records)
                .taking("ShardIterator", "Limit"))
        .map(DynamoOperation::onStreams)
        .toList();
  }

  private JsonNode list(DynamoCall call) {
    Input in = call.input();
    String after = requireNonNullElse(in.string("ExclusiveStartStreamArn", 37, 1024), "");
    int limit = listLimit(in);
    in.check();
    List<DynamoTable> tables =
        in.has("TableName")
            ? List.of(call.freshTable(in.tableName()))
            : call.tables().names().stream()
                .filter(call.grant()::covers)
                .flatMap(name -> Stream.ofNullable(call.tables().find(name)))
                .toList();
    List<TableStream> streams =
        tables.stream()
            .flatMap(table -> TableStream.allOf(table, clock.micros()).stream())
            .filter(it -> it.arn().compareTo(after) > 0)
            .sorted(Comparator.comparing(TableStream::arn))
            .toList();
    ObjectNode answer = JsonFields.MAPPER.createObjectNode();
    ArrayNode listed = answer.putArray("Streams");
    streams.stream().limit(limit).forEach(it -> it.names(listed.addObject()));
    return streams.size() > limit
        ? answer.put("LastEvaluatedStreamArn", streams.get(limit - 1).arn())
        : answer;
  }

  private JsonNode describe(DynamoCall call) {
    Input in = call.input();
    String after = requireNonNullElse(in.string("ExclusiveStartShardId", 28, 65), "");
    int limit = listLimit(in);
    String parent = wantedParent(in);
    TableStream stream = named(call);
    List<StreamShard> shards =
        StreamShard.allOf(
                stream, ListLineages.of(router, stream.table().datastore(), TokenRange.ALL, 0))
            .stream()
            .filter(it ->
                it.id().compareTo(after) > 0 && (parent == null || parent.equals(it.parent())))
            .toList();
    ObjectNode answer = JsonFields.MAPPER.createObjectNode();
    ObjectNode json =
        stream
            .names(answer.putObject("StreamDescription"))
            .put("StreamStatus", stream.spec().disabled() == 0 ? "ENABLED" : "DISABLED")
            .put("StreamViewType", stream.spec().view().name())
            .put("CreationRequestDateTime", BigDecimal.valueOf(stream.spec().enabled() / 1000, 3));
    TableDescription.keySchema(stream.table().keys(), json);
    shards.stream().limit(limit).map(StreamShard::toJson).forEach(json.putArray("Shards")::add);
    if (shards.size() > limit) {
      json.put("LastEvaluatedShardId", shards.get(limit - 1).id());
    }
    return answer;
  }

  private JsonNode iterator(DynamoCall call) {
    Input in = call.input();
    String id = in.required("ShardId", it -> in.string(it, 28, 65));
    IteratorType type = in.required("ShardIteratorType", it -> in.choice(it, IteratorType.class));
    String sequence = in.string("SequenceNumber", 21, 40);
    TableStream stream = named(call);
    boolean numbered =
        type == IteratorType.AT_SEQUENCE_NUMBER || type == IteratorType.AFTER_SEQUENCE_NUMBER;
    if (numbered != (sequence != null)) {
      throw DynamoException.validation(
          "A SequenceNumber is needed for the types AT_SEQUENCE_NUMBER and AFTER_SEQUENCE_NUMBER, and allowed for no other");
    }
    DatastoreDescriptor datastore = stream.table().datastore();
    TokenRange tokens =
        datastore
            .partition(StreamShard.partitionIn(id))
            .map(Partition::range)
            .orElse(TokenRange.ALL);
    List<ListLineages.Line> lines = ListLineages.of(router, datastore, tokens, 0);
    StreamShard shard =
        StreamShard.allOf(stream, lines).stream()
            .filter(it -> it.id().equals(id))
            .findAny()
            .orElseThrow(
                () -> DynamoCall.notFound("Requested resource not found: Shard does not exist"));
    long now =
        lines.stream()
            .filter(it -> it.range().overlaps(shard.range()))
            .mapToLong(ListLineages.Line::clock)
            .max()
            .orElseThrow();
    long after =
        switch (type) {
          case TRIM_HORIZON -> shard.start();
          case LATEST -> Math.min(now, shard.end());
          case AT_SEQUENCE_NUMBER -> shard.position(requireNonNull(sequence), now) - 1;
          case AFTER_SEQUENCE_NUMBER -> shard.position(requireNonNull(sequence), now);
        };
    ShardIterator iterator =
        ShardIterator.of(stream, shard, after, type == IteratorType.TRIM_HORIZON, now);
    if (numbered) {
      read(stream, iterator, 1); // It fails if the next records have been trimmed.
    }
    return JsonFields.MAPPER.createObjectNode().put("ShardIterator", iterator.text());
  }

  /** It passes over changes that have no record, since readers rest after an empty answer. */
  private Bytes records(DynamoCall call) {
    Input in = call.input();
    String text = in.required("ShardIterator", it -> in.string(it, 1, 2048));
    int limit =
        requireNonNullElse(in.integer("Limit", 1, MAX_RECORDS), (long) MAX_RECORDS).intValue();
    in.check();
    ShardIterator iterator = ShardIterator.parse(text);
    TableStream stream = streamOf(call, iterator);
    StreamRecords records = new StreamRecords(stream);
    for (Deadline search = Deadline.inMillis(FeedService.SEARCH_MILLIS); ; ) {
      PartitionPage page = read(stream, iterator, limit);
      iterator.checkNotExpired(page.clock());
      iterator = iterator.past(page);
      List<FeedChange> changes = page.changes().stream().filter(records::has).toList();
      boolean closed = page.through() >= Math.min(page.end(), stream.end());
      if (!changes.isEmpty() || closed || page.caughtUp() || search.passed()) {
        return answer(records, changes, closed ? null : iterator);
      }
    }
  }

  private static Bytes answer(
      StreamRecords records, List<FeedChange> changes, @Nullable ShardIterator next) {
    JsonBuffer out = new JsonBuffer(512 * (1 + changes.size())).append(syntax("{'Records':["));
    for (int i = 0; i < changes.size(); i++) {
      records.append(changes.get(i), i == 0 ? out : out.append(','));
    }
    out.append(']');
    if (next != null) {
      out.append(syntax(",'NextShardIterator':")).string(next.text());
    }
    return out.append('}').toBytes();
  }

  private PartitionPage read(TableStream stream, ShardIterator from, int limit) {
    if (from.after() >= stream.end()) {
      return new PartitionPage(List.of(), stream.end(), stream.end(), from.issued());
    }
    try {
      return new FanOut(router, stream.table().datastore())
              .range(
                  from.range(),
                  scope ->
                      new ReadPartition(
                          scope,
                          from.partition(),
                          from.after(),
                          from.fromOldest(),
                          TableStream.KEPT_MICROS,
                          limit,
                          PAGE_BYTES))
              .stream()
              .reduce((a, b) -> a.merge(b, limit, PAGE_BYTES))
              .orElseThrow()
              .upTo(stream.end());
    } catch (ProblemException e) {
      throw e.code() == ErrorCode.PURGED
          ? new DynamoException(
              "TrimmedDataAccessException",
              "The operation attempted to read past the oldest stream record in a shard.")
          : e;
    }
  }

  /** The stream of the request's {@code StreamArn}. */
  private TableStream named(DynamoCall call) {
    Input in = call.input();
    String arn = in.required("StreamArn", it -> in.string(it, 37, 1024));
    in.check();
    DynamoTable table = call.tables().fresh(call.covered(TableStream.tableName(arn)));
    return among(table, it -> it.isNamedBy(arn))
        .orElseThrow(() ->
            DynamoCall.notFound("Requested resource not found: Stream: " + arn + " not found"));
  }

  /** Readers poll, so the catalog's leader is asked only if this node does not know the stream. */
  private TableStream streamOf(DynamoCall call, ShardIterator iterator) {
    String name = call.covered(iterator.table());
    return among(call.tables().find(name), iterator::isOf)
        .or(() -> among(call.tables().fresh(name), iterator::isOf))
        .orElseThrow(
            () -> DynamoCall.notFound("Requested resource not found: Stream does not exist"));
  }

  private Optional<TableStream> among(@Nullable DynamoTable table, Predicate<TableStream> wanted) {
    return table == null
        ? Optional.empty()
        : TableStream.allOf(table, clock.micros()).stream().filter(wanted).findAny();
  }

  private static @Nullable String wantedParent(Input in) {
    Input filter = in.object("ShardFilter", "Type", "ShardId");
    if (filter == null) {
      return null;
    }
    filter.required("Type", it -> filter.choice(it, ShardFilterType.class));
    return filter.required("ShardId", it -> filter.string(it, 28, 65));
  }

  private static int listLimit(Input in) {
    return requireNonNullElse(in.integer("Limit", 1, MAX_LISTED), (long) MAX_LISTED).intValue();
  }
}
