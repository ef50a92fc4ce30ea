package dev.cellar.drill;

import dev.cellar.client.Json;
import dev.cellar.history.Version;
import java.util.Map;
import software.amazon.awssdk.services.dynamodb.model.AttributeValue;

/**
 * An item of the drill's table. DynamoDB's API shows no versions, so each write counts one in the
 * item, which must then match its cell's.
 *
 * @param version 0 if the item is absent
 * @param serial of the write that made it
 * @param total a counter's sum, or an account's balance
 */
record SdkItem(String id, long version, long serial, long total) {
  static SdkItem absent(String id) {
    return new SdkItem(id, 0, 0, 0);
  }

  static SdkItem of(String id, Map<String, AttributeValue> item) {
    return item.isEmpty()
        ? absent(id)
        : new SdkItem(
            item.get("id").s(),
            Long.parseLong(item.get("version").n()),
            Long.parseLong(item.get("serial").n()),
            Long.parseLong(item.get("total").n()));
  }

  static Map<String, AttributeValue> key(String id) {
    return Map.of("id", AttributeValue.fromS(id));
  }

  static AttributeValue number(long value) {
    return AttributeValue.fromN(Long.toString(value));
  }

  static String cell(String id) {
    return Version.cell(id, DatastoreExercise.COLUMN);
  }

  Map<String, AttributeValue> attributes() {
    return Map.of(
        "id", AttributeValue.fromS(id),
        "version", number(version),
        "serial", number(serial),
        "total", number(total));
  }

  /** With all of it as the value. */
  Version whole() {
    return new Version(cell(id), version, version == 0 ? null : Json.from(this).text());
  }

  /** With the value that its writer knew beforehand. */
  Version written() {
    return new Version(cell(id), version, version == 0 ? null : Long.toString(serial));
  }

  Version account() {
    return new Version(cell(id), version, Json.from(new Atomicity.Account(serial, total)).text());
  }
}
