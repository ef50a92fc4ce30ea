package dev.cellar.auth;

/**
 * Who a caller is, and what it may do.
 *
 * @param actor its token's name, or a word in brackets, which no token's name can be
 */
public record Identity(String actor, Grant grant) {
  /** A caller that has the cluster's credentials, and so needs no token. */
  public static final Identity MEMBER = new Identity("(credentials)", Grant.EVERYTHING);

  /** Any caller of a cluster that runs without credentials. */
  public static final Identity UNCHECKED = new Identity("(anonymous)", Grant.EVERYTHING);

  /** A caller that has not been asked for a token, or whose token cannot be confirmed. */
  public static final Identity NOBODY = new Identity("(anonymous)", Grant.NOTHING);
}
