package dev.cellar.cli.transfer.mirror;

/**
 * A place in the binary log.
 *
 * @param stamp tells the file from another of its name, as after a reset. It is 0 if not known.
 */
record LogPosition(String file, long offset, long stamp) {
  static final long FIRST_EVENT = 4;

  boolean before(LogPosition other) {
    return file.equals(other.file) ? offset < other.offset : number() < other.number();
  }

  LogPosition at(long offset) {
    return new LogPosition(file, offset, stamp);
  }

  private long number() {
    return Long.parseLong(file.substring(file.lastIndexOf('.') + 1));
  }

  @Override
  public String toString() {
    return file + ":" + offset;
  }
}
