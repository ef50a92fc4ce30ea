package dev.cellar.shard.sequencer;

/**
 * The two durations that make strong reads safe. A leader serves reads until {@code leaseMillis}
 * after it <em>proposed</em> its last accepted batch. That was before any successor won its
 * election, and a successor proposes nothing for {@code waitMillis}, which is longer. It skips that
 * wait if the last accepted batch was a surrender.
 */
public record LeaseTerms(long leaseMillis, long waitMillis) {
  /** The difference covers monotonic clocks whose rates differ by up to a tenth. */
  public static final LeaseTerms STANDARD = new LeaseTerms(400, 440);
}
