/**
 * DynamoDB's API, as a translation onto Cellar's own features. Start at {@link
 * dev.cellar.dynamo.DynamoFront}, which hands a request to its {@link
 * dev.cellar.dynamo.DynamoOperation}.
 */
@NullMarked
package dev.cellar.dynamo;

import org.jspecify.annotations.NullMarked;
