package dev.cellar.item;

/** An attribute that is part of the key of a table or an index. Its type is S, N or B. */
public record KeyAttribute(String name, AttributeType type) {}
