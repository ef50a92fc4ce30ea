package dev.cellar.catalog;

/** Something that an operator should look at. The code is stable. */
public record Warning(String code, String detail) {}
