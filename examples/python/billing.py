#!/usr/bin/env python3
"""Bills a trip when it becomes finished, over plain HTTP. Run as many copies as you like."""

import datetime
import http.client
import json
import os
import sys
import time
import urllib.error
import urllib.request

URL = os.environ.get("CELLAR_URL", "http://127.0.0.1:7070") + "/v1"
GROUP = "/datastores/trips/groups/billing"


class Refused(Exception):
    """A 4xx answer: nothing was written, and asking again will not help."""

    def __init__(self, problem):
        super().__init__(problem["detail"])
        self.code = problem["code"]


def call(method, path, body):
    """Sends a request until it gets a definite answer. All of those below can be repeated."""
    request = urllib.request.Request(URL + path, json.dumps(body).encode(), method=method)
    while True:
        try:
            with urllib.request.urlopen(request, timeout=40) as reply:
                return json.load(reply)
        except (OSError, http.client.HTTPException) as error:
            if isinstance(error, urllib.error.HTTPError) and error.code < 500 and error.code != 429:
                raise Refused(json.load(error)) from None
            print(f"{error}; trying again", file=sys.stderr)
            time.sleep(1)


def was_finished(trip):
    """A later change of a finished trip, such as a rating, passes the group's filter too."""
    if trip.get("previousUnavailable"):
        raise ValueError("cannot tell whether the trip has been billed")
    return trip.get("previous", {}).get("status") == "finished"


def bill(trip):
    if trip["op"] == "delete" or was_finished(trip):
        return
    now = datetime.datetime.now(datetime.timezone.utc).isoformat()
    body = {"amount": trip["body"]["fare"], "billedAt": now}
    answer = call(
        "POST",
        "/transactions",
        {
            "once": {"datastore": "trips", "group": "billing", "change": trip["id"]},
            "operations": [
                {"op": "put", "datastore": "bills", "row": trip["row"], "column": "BASE", "body": body}
            ],
        },
    )
    if "earlier" not in answer:  # Otherwise the bill of an earlier delivery stands.
        print("billed", trip["row"], flush=True)


def handle(batch):
    receipt = {"receipt": batch["receipt"]}
    for trip in batch["changes"]:
        try:
            bill(trip)
        except Exception as error:
            call("POST", GROUP + "/nack", {**receipt, "failed": trip["id"], "error": repr(error)})
            return
    call("POST", GROUP + "/ack", receipt)


def main():
    call("PUT", "/datastores/bills", {})
    finished = {"columns": ["BASE"], "where": {"status": {"eq": "finished"}}, "previous": True}
    call("PUT", GROUP, {"from": "start", **finished})
    while True:
        batch = call("POST", GROUP + "/poll", {"max": 100, "wait": "20s"})
        try:
            if batch["changes"]:
                handle(batch)
        except Refused as refusal:
            if refusal.code != "lease-lost":  # Otherwise the batch comes again.
                raise


if __name__ == "__main__":
    try:
        main()
    except Refused as refusal:
        sys.exit(f"billing: {refusal}")
    except KeyboardInterrupt:
        pass
