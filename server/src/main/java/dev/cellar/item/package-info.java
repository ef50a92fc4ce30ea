/**
 * DynamoDB's items as cells. Read {@link dev.cellar.item.StoredForm} first.
 *
 * <p>Invariant: only {@link dev.cellar.item.WireForm} takes values from users, and it checks them.
 * Everything else trusts a stored item.
 */
@NullMarked
package dev.cellar.item;

import org.jspecify.annotations.NullMarked;
