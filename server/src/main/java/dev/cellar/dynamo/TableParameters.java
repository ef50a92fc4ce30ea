package dev.cellar.dynamo;

import static dev.cellar.item.DynamoException.invalid;
import static dev.cellar.item.DynamoException.validation;
import static java.util.Objects.requireNonNullElse;

import dev.cellar.catalog.TableSchema.StreamView;
import dev.cellar.catalog.TableSchema.Units;
import dev.cellar.index.ItemIndex;
import dev.cellar.item.AttributeType;
import dev.cellar.item.KeyAttribute;
import dev.cellar.item.KeySchema;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Reads the parameters that CreateTable and UpdateTable share. */
final class TableParameters {
  static final int MAX_GLOBAL_INDEXES = 20;
  static final String[] LOCAL_INDEX = {"IndexName", "KeySchema", "Projection"};
  static final String[] GLOBAL_INDEX = {
    "IndexName",
    "KeySchema",
    "Projection",
    "ProvisionedThroughput",
    "OnDemandThroughput",
    "WarmThroughput"
  };

  /** Far more than is valid. It only bounds the work before a better refusal. */
  static final int MAX_LIST = 1000;

  private static final int MAX_PROJECTED = 100;
  static final long MAX_UNITS = 1_000_000_000_000L;

  enum BillingMode {
    PROVISIONED,
    PAY_PER_REQUEST
  }

  enum TableClass {
    STANDARD,
    STANDARD_INFREQUENT_ACCESS
  }

  enum KeyType {
    HASH,
    RANGE
  }

  enum ProjectionType {
    ALL,
    INCLUDE,
    KEYS_ONLY
  }

  private enum ScalarType {
    B,
    N,
    S
  }

  /** One element of a {@code KeySchema}. */
  record KeyElement(String name, KeyType type) {}

  /** The throughput that a request gives a table or an index. */
  record Throughput(@Nullable Units provisioned, @Nullable Units onDemand, @Nullable Units warm) {
    /** Changes those warm units of a table or an index that the request has. */
    void warmUp(String name, Map<String, Units> all) {
      if (warm != null) {
        all.merge(
            name,
            warm,
            (old, given) ->
                new Units(
                    given.reads() == 0 ? old.reads() : given.reads(),
                    given.writes() == 0 ? old.writes() : given.writes()));
      }
    }
  }

  /** A {@code StreamSpecification}. It has a view exactly if it enables the stream. */
  record StreamChoice(@Nullable StreamView view) {}

  /** An index as a request declares it. */
  record Declared(
      String name,
      boolean local,
      List<KeyElement> keys,
      @Nullable ProjectionType projection,
      @Nullable List<String> included,
      Throughput throughput) {

    ItemIndex checked(KeySchema table, Map<String, AttributeType> types) {
      if (local && table.sort() == null) {
        throw invalid(
            "Table KeySchema does not have a range key, which is required when specifying a LocalSecondaryIndex");
      }
      KeySchema own = keySchema(keys, types);
      if (local && own.sort() == null) {
        throw invalid("Index KeySchema does not have a range key for index: " + name);
      }
      if (local && !own.partition().equals(table.partition())) {
        throw invalid(
            "Index KeySchema does not have the same leading hash key as table KeySchema for index: %s. index hash key: %s, table hash key: %s"
                .formatted(name, own.partition().name(), table.partition().name()));
      }
      if (projection == null) {
        throw invalid("Unknown ProjectionType: null");
      }
      if ((projection == ProjectionType.INCLUDE) != (included != null)) {
        throw invalid(
            "ProjectionType is %s, but NonKeyAttributes is %sspecified"
                .formatted(projection, included == null ? "not " : ""));
      }
      if (included != null && Set.copyOf(included).size() < included.size()) {
        throw invalid("Duplicate element in NonKeyAttributes of index: " + name);
      }
      return new ItemIndex(
          own,
          table,
          local,
          projection == ProjectionType.ALL ? null : requireNonNullElse(included, List.of()));
    }
  }

  private TableParameters() {}

  /** The types by name, or null if the request defines none. */
  static @Nullable Map<String, AttributeType> attributeDefinitions(Input in) {
    List<Input> list =
        in.objects("AttributeDefinitions", 0, MAX_LIST, "AttributeName", "AttributeType");
    if (list == null) {
      return null;
    }
    Map<String, AttributeType> types = new LinkedHashMap<>();
    for (Input one : list) {
      String name = attributeName(one);
      ScalarType type = one.required("AttributeType", it -> one.choice(it, ScalarType.class));
      if (types.put(name, AttributeType.valueOf(type.name())) != null) {
        in.check();
        throw invalid("Cannot have two attributes with the same name");
      }
    }
    return types;
  }

  static List<KeyElement> keyElements(Input in) {
    List<KeyElement> keys = new ArrayList<>();
    for (Input one :
        in.required("KeySchema", it -> in.objects(it, 1, MAX_LIST, "AttributeName", "KeyType"))) {
      keys.add(
          new KeyElement(
              attributeName(one), one.required("KeyType", it -> one.choice(it, KeyType.class))));
    }
    if (keys.size() > 2) {
      String shown =
          keys.stream()
              .map(it ->
                  "KeySchemaElement(attributeName=%s, keyType=%s)".formatted(it.name, it.type))
              .collect(Collectors.joining(", ", "[", "]"));
      in.violation("KeySchema", shown, "Member must have length less than or equal to 2");
    }
    return keys;
  }

  static KeySchema keySchema(List<KeyElement> keys, Map<String, AttributeType> types) {
    List<String> names = keys.stream().map(KeyElement::name).toList();
    if (types.size() < keys.size()) {
      throw validation("Invalid KeySchema: Some index key attribute have no definition");
    }
    List<KeyAttribute> attributes = new ArrayList<>();
    for (String name : names) {
      AttributeType type = types.get(name);
      if (type == null) {
        throw invalid(
            "Some index key attributes are not defined in AttributeDefinitions. Keys: %s, AttributeDefinitions: %s"
                .formatted(names, types.keySet()));
      }
      attributes.add(new KeyAttribute(name, type));
    }
    if (keys.size() == 2 && names.getFirst().equals(names.getLast())) {
      throw validation(
          "Both the Hash Key and the Range Key element in the KeySchema have the same name");
    }
    if (keys.getFirst().type != KeyType.HASH) {
      throw validation("Invalid KeySchema: The first KeySchemaElement is not a HASH key type");
    }
    if (keys.size() == 2 && keys.getLast().type != KeyType.RANGE) {
      throw validation("Invalid KeySchema: The second KeySchemaElement is not a RANGE key type");
    }
    return new KeySchema(attributes.getFirst(), keys.size() == 2 ? attributes.getLast() : null);
  }

  static Declared index(Input in, boolean local) {
    String name = in.required("IndexName", in::name);
    List<KeyElement> keys = keyElements(in);
    Input projection =
        in.required("Projection", it -> in.object(it, "ProjectionType", "NonKeyAttributes"));
    List<String> included = projection.strings("NonKeyAttributes", 1, 20);
    if (included != null && included.stream().anyMatch(it -> it.isEmpty() || it.length() > 255)) {
      projection.violation(
          "NonKeyAttributes",
          included,
          "Member must satisfy constraint: [Member must have length less than or equal to 255, Member must have length greater than or equal to 1]");
    }
    ProjectionType type = projection.choice("ProjectionType", ProjectionType.class);
    return new Declared(name, local, keys, type, included, throughput(in));
  }

  static void checkProjectedCount(List<ItemIndex> indexes) {
    int count =
        indexes.stream().mapToInt(it -> requireNonNullElse(it.included(), List.of()).size()).sum();
    if (count > MAX_PROJECTED) {
      throw invalid(
          "Number of projected attributes in all indexes exceeds limit of %d, number of projected attributes: %d"
              .formatted(MAX_PROJECTED, count));
    }
  }

  static Throughput throughput(Input in) {
    Input fixed = in.object("ProvisionedThroughput", "ReadCapacityUnits", "WriteCapacityUnits");
    Input most = in.object("OnDemandThroughput", "MaxReadRequestUnits", "MaxWriteRequestUnits");
    Input warm = in.object("WarmThroughput", "ReadUnitsPerSecond", "WriteUnitsPerSecond");
    return new Throughput(
        fixed == null
            ? null
            : new Units(
                fixed.required("ReadCapacityUnits", it -> fixed.integer(it, 1, MAX_UNITS)),
                fixed.required("WriteCapacityUnits", it -> fixed.integer(it, 1, MAX_UNITS))),
        most == null
            ? null
            : new Units(
                requireNonNullElse(most.integer("MaxReadRequestUnits", -1, MAX_UNITS), -1L),
                requireNonNullElse(most.integer("MaxWriteRequestUnits", -1, MAX_UNITS), -1L)),
        warm == null
            ? null
            : new Units(
                requireNonNullElse(warm.integer("ReadUnitsPerSecond", 1, MAX_UNITS), 0L),
                requireNonNullElse(warm.integer("WriteUnitsPerSecond", 1, MAX_UNITS), 0L)));
  }

  /** The units that fit a table's billing mode, if the request has them. It refuses the others. */
  static @Nullable Units units(Throughput throughput, boolean provisioned, @Nullable String index) {
    if (provisioned && throughput.onDemand != null) {
      throw invalid("OnDemandThroughput cannot be specified when BillingMode is PROVISIONED");
    }
    if (!provisioned && throughput.provisioned != null) {
      throw invalid(
          index == null
              ? "Neither ReadCapacityUnits nor WriteCapacityUnits can be specified when BillingMode is PAY_PER_REQUEST"
              : "ProvisionedThroughput should not be specified for index: %s when BillingMode is PAY_PER_REQUEST"
                  .formatted(index));
    }
    return provisioned ? throughput.provisioned : throughput.onDemand;
  }

  static @Nullable StreamChoice stream(Input in) {
    Input stream = in.object("StreamSpecification", "StreamEnabled", "StreamViewType");
    if (stream == null) {
      return null;
    }
    boolean enabled = stream.required("StreamEnabled", stream::bool);
    StreamView view = stream.choice("StreamViewType", StreamView.class);
    in.check();
    if (enabled && view == null) {
      throw invalid("StreamViewType must be specified when StreamEnabled is true");
    }
    return new StreamChoice(enabled ? view : null);
  }

  /** Takes only what asks for no key of AWS's, as tools send by default. */
  static void checkNoEncryption(Input in) {
    Input encryption = in.object("SSESpecification", "Enabled");
    if (encryption != null && encryption.flag("Enabled")) {
      throw validation("Cellar does not support SSESpecification; encrypt the nodes' disks");
    }
  }

  private static String attributeName(Input in) {
    return in.required("AttributeName", it -> in.string(it, 1, 255));
  }
}
