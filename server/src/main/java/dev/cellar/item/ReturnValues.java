package dev.cellar.item;

/** What the answer to a write has of its item. The order is that of DynamoDB's errors. */
public enum ReturnValues {
  ALL_NEW,
  UPDATED_OLD,
  ALL_OLD,
  NONE,
  UPDATED_NEW
}
