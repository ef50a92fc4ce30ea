#!/usr/bin/env python3
"""Makes the format 1 fixtures with release 0.1.0. See README.md.

    make.py CELLAR            writes sqlite.zip and backup.zip
    make.py CELLAR PORT       writes mysql.zip, with a scratch MySQL on that loopback port
"""
import http.client, json, os, pathlib, ssl, subprocess, sys, tempfile, time, zipfile

CELLAR, MYSQL = sys.argv[1], sys.argv[2:]
HERE = pathlib.Path(__file__).resolve().parent
LOGIN = ["--no-defaults", "-h127.0.0.1", "-uroot", *["-P" + port for port in MYSQL]]
CENTURY, DECADES = "36500d", "30000d"
D = "/v1/datastores/"
nodes, facts = {}, {}


def run(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def address(n):
    return f"127.0.0.1:{(19200 if MYSQL else 19100) + 10 * n}"


def start(n):
    command = [CELLAR, "serve", f"--data=n{n}", "--listen=" + address(n), "--credentials=tls"]
    if n > 1:
        command.append("--join=" + address(1))
    if MYSQL:
        run("mysql", *LOGIN, "-e", f"CREATE DATABASE IF NOT EXISTS n{n} COLLATE utf8mb4_general_ci")
        command.append(f"--database=jdbc:mysql://127.0.0.1:{MYSQL[0]}/n{n}?user=root")
    nodes[n] = subprocess.Popen(command, stdout=open(f"n{n}.log", "a"), stderr=subprocess.STDOUT)


def kill(*some):
    for n in some:
        nodes[n].kill()
    for n in some:
        nodes.pop(n).wait()


def send(method, path, body=None, headers={}, timeout=30):
    trust = ssl.create_default_context(cafile="tls/ca.pem")
    link = http.client.HTTPSConnection(address(via), context=trust, timeout=timeout)
    headers = {"Authorization": "Bearer " + facts["adminToken"], **headers}
    link.request(method, path, None if body is None else json.dumps(body), headers)
    reply = link.getresponse()
    return reply.status, json.loads(reply.read() or "null")


def call(method, path, body=None, headers={}):
    status, answer = send(method, path, body, headers)
    assert status < 300, (method, path, status, answer)
    return answer


def until(condition):
    for _ in range(600):
        try:
            if condition():
                return
        except (OSError, AssertionError, subprocess.CalledProcessError):
            pass
        time.sleep(0.2)
    sys.exit("timed out; see " + os.getcwd())


def put(datastore, row, body, query="", headers={}):
    return call("PUT", f"{D}{datastore}/rows/{row}/BASE{query}", body, headers)


def settled(shards, voters):
    status = call("GET", "/v1/cluster")
    return (
        status["healthy"]
        and not status["moves"]
        and [shard["voters"] for shard in status["shards"]] == [voters] * shards
        and (voters == 1 or all("under-rep" not in it["code"] for it in status["warnings"]))
    )


def park(path):
    """Fails the next change of a group or queue that allows one attempt."""
    batch = call("POST", path + "/poll", {"max": 1, "wait": "5s"})
    failure = {"receipt": batch["receipt"], "failed": batch["changes"][0]["id"], "error": "no card"}
    call("POST", path + "/nack", failure)


def backup():
    return json.loads(run(CELLAR, "backup", "backup", "--json", *as_admin))["time"]


def hold_tables(n):
    """Keeps a node from writing its tables, so that what it applies stays in its log alone."""
    if MYSQL:
        client = subprocess.Popen(
            ["mysql", *LOGIN, "-n", f"n{n}"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        client.stdin.write(b"LOCK TABLES cellar_node READ; SELECT 1;\n")
        client.stdin.flush()
        client.stdout.readline()
        return client.communicate
    holder = subprocess.Popen(
        [sys.executable, "-c", "import sqlite3, sys; c = sqlite3.connect(sys.argv[1], 10);"
         "c.execute('BEGIN IMMEDIATE'); print(flush=True); input()", f"n{n}/cellar.db"],
        stdin=subprocess.PIPE, stdout=subprocess.PIPE,
    )
    holder.stdout.readline()
    return holder.kill  # A clean close would empty the write-ahead log.


def fill():
    """Fills two shards of one node each, then drains the second, so its partitions move."""
    stores = {
        "trips": {"partitions": 4, "shardKeyDelimiter": "|"},
        "ranged": {"partitioning": "range"},
        "tenants": {"partitioning": "lookup", "partitions": 2},
        "sessions": {"partitions": 2, "ttl": CENTURY},
        "people": {"partitions": 1},
        "orders": {"partitions": 2},
        "trimmed": {"partitions": 1, "keepVersions": 2},
    }
    for name, settings in stores.items():
        call("PUT", D + name, settings)
    for i in range(12):
        put("trips", f"t{i}", {"city": ["Pune", "Oslo"][i % 2], "fare": i})
        put("ranged", f"r{i:02}", {"n": i})
        put("tenants", f"tenant{i}", {"n": i})
    call("PATCH", D + "trips/rows/t0/BASE", {"tip": 2})
    call("PUT", D + "trips/rows/t0%7Creceipt/r%C3%B6w", [1.5, "\u00e9"])
    call("DELETE", D + "trips/rows/t1/BASE")
    put("trips", "large", "0123456789" * 120_000)
    put("trips", "medium", "abc" * 4000)
    facts["keyed"] = put("trips", "keyed", {"paid": 1}, headers={"Idempotency-Key": "pay-1"})
    for i in range(5):
        put("trimmed", "row", i)
    until(lambda: len(call("GET", D + "trimmed/rows/row/BASE/history")["cells"]) == 2)
    call("PATCH", "/v1/settings", {"purgeRate": "off"})
    put("sessions", "inherited", {"a": 1})
    put("sessions", "own", {"a": 1}, "?ttl=" + DECADES)
    for row in "hidden", "reborn":
        put("trips", row, 1)
        put("trips", row, 2)
        put("trips", row, 3, "?ttl=1s")
    for name, more in ("by-city", {}), ("by-fare", {"partitioning": "range"}):
        index = D + "trips/indexes/" + name
        call("PUT", index, {"column": "BASE", "fields": [name[3:]], **more})
        until(lambda: call("GET", index)["state"] == "ready")
    call("POST", D + "ranged/split?at=r04")
    call("PUT", D + "tenants/pins/acme", {"shard": "s1"})
    put("tenants", "acme", {"pinned": True})
    call("PUT", D + "orders/groups/billing", {"from": "start", "maxAttempts": 1})
    put("orders", "bad", {"step": 1})
    park(D + "orders/groups/billing")
    put("orders", "bad", {"step": 2})
    call("PUT", "/v1/queues/mail", {"partitions": 1, "maxAttempts": 1})
    for key in "bounced", "sent", "waiting":
        call("POST", "/v1/queues/mail/messages?key=" + key, {"to": key})
    park("/v1/queues/mail")
    batch = call("POST", "/v1/queues/mail/poll", {"max": 1, "wait": "5s"})
    call("POST", "/v1/queues/mail/ack", {"receipt": batch["receipt"]})
    for row in "ann", "bob", "cy", "dee":
        for i in range(3):
            put("people", row, {"secret": f"secret-of-{row}", "n": i})
    call("POST", D + "people/rows/ann/erase")
    call("PUT", "/v1/shards/s2/drain")
    until(lambda: nodes[2].poll() is not None)
    kill(2)


def fill_replicated():
    call("PUT", D + "carts", {"mode": "leaderless", "partitions": 2})
    for row in "ann", "bob", "cy":
        put("carts", row, {"soap": 1}, "?w=3")
    put("carts", "ann", {"soap": 2}, "?w=3&ttl=" + CENTURY, {"Idempotency-Key": "cart-1"})
    put("carts", "large", "xyz" * 4000, "?w=3")
    call("DELETE", D + "carts/rows/cy/BASE?w=3")
    put("trips", "reborn", 4)
    reader = {"name": "reader", "role": "read", "datastores": ["trips"]}
    facts["readerToken"] = call("POST", "/v1/tokens", reader)["token"]
    facts["revokedToken"] = call("POST", "/v1/tokens", {"name": "gone", "role": "admin"})["token"]
    call("DELETE", "/v1/tokens/gone")
    if not MYSQL:
        facts["firstBackup"] = backup()
    call("POST", D + "people/rows/bob/erase")
    put("trips", "between", {"city": "Pune", "fare": 20})
    facts["betweenBackups"] = call("GET", D + "trips/rows/between/BASE/history")["cells"][0]["time"]
    put("trips", "later", {"city": "Oslo", "fare": 21})
    if not MYSQL:
        facts["secondBackup"] = backup()
        public = {name: fact for name, fact in facts.items() if "Backup" in name}
        archive("backup.zip", ["backup"], {**public, "answers": answers(DATA)})
    facts["feed"] = call("GET", D + "trips/changes?from=start&limit=5")
    facts["scan"] = call("GET", D + "ranged/rows?limit=3")
    query = {"where": {"city": "Pune"}, "limit": 2}
    facts["query"] = call("POST", D + "trips/indexes/by-city/query", query)


def crash():
    """Leaves the replicas at different applied indexes, and one entry on the leader alone."""
    global via
    status = call("GET", "/v1/cluster")
    via = next(n for n in nodes if address(n) == status["shards"][0]["leader"])
    followers = [n for n in nodes if n != via]
    facts["leader"], facts["addresses"] = f"n{via}", {f"n{n}": address(n) for n in nodes}
    releases = [hold_tables(followers[0])]
    call("POST", D + "people/rows/cy/erase")
    call("POST", D + "orders/split?at=bad")
    put("trips", "tail-1", {"city": "Pune", "fare": 30})
    put("orders", "leased", {"step": 1})
    billing = D + "orders/groups/billing/"
    facts["lease"] = call("POST", billing + "poll", {"visibility": "1h", "wait": "3s"})
    assert [change["row"] for change in facts["lease"]["changes"]] == ["leased"], facts["lease"]
    releases += [hold_tables(followers[1]), hold_tables(via)]
    put("trips", "tail-2", {"city": "Oslo", "fare": 31}, "?ttl=" + CENTURY)
    put("trips", "tail-large", "tail" * 5000)
    call("DELETE", D + "ranged/rows/r11/BASE")
    call("POST", billing + "extend", {"receipt": facts["lease"]["receipt"], "visibility": "12h"})
    for n in followers:
        nodes[n].kill()
    try:
        send("PUT", D + "trips/rows/uncommitted/BASE", "never acknowledged", timeout=0.6)
    except TimeoutError:
        pass
    kill(*nodes)
    for release in releases:
        release()
    for n in via, *followers:
        logs = b"".join(log.read_bytes() for log in pathlib.Path(f"n{n}").rglob("log_*"))
        assert (b"never acknowledged" in logs) == (n == via)
    via = followers[0]
    return followers


STORES = "trips", "ranged", "tenants", "sessions", "people", "orders", "trimmed", "carts"
HISTORIES = "trips/rows/t0", "trips/rows/t1", "trips/rows/hidden", "trips/rows/reborn", "trimmed/rows/row", "people/rows/ann", "people/rows/bob", "people/rows/dee", "carts/rows/ann"
DATA = [D + name + "/rows" for name in STORES] + [D + it + "/BASE/history" for it in HISTORIES]
STATE = [D + name + part for name in STORES for part in ("", "/map") if name + part != "carts/map"] + [
    D + "trips/indexes", D + "orders/groups/billing/dead", "/v1/queues/mail/dead", "/v1/tokens",
]


def answers(paths):
    return {path: dict(zip(("status", "body"), send("GET", path))) for path in paths}


def archive(name, folders, notes, files={}):
    with zipfile.ZipFile(HERE / name, "w", zipfile.ZIP_DEFLATED, compresslevel=9) as out:
        for path, content in {**read(folders), **files, "facts.json": json.dumps(notes, indent=1)}.items():
            out.writestr(zipfile.ZipInfo(path), content, zipfile.ZIP_DEFLATED, 9)


def read(folders):
    paths = sorted(path for folder in folders for path in pathlib.Path(folder).rglob("*"))
    return {str(it): it.read_bytes() for it in paths if it.is_file() and not it.name.endswith(("lock", "-shm"))}


os.chdir(tempfile.mkdtemp(prefix="format-1-"))
via, as_admin = 1, ["--url=" + address(1), "--credentials=tls"]
try:
    run(CELLAR, "credentials", "tls")
    start(1)
    until(lambda: "https://" in run("cat", "n1.log"))
    facts["adminToken"] = run(CELLAR, "token", "create", "ops", "--role=admin", *as_admin)
    until(lambda: call("PATCH", "/v1/settings", {"replication": 1, "reserve": 0}))
    start(2)
    until(lambda: settled(2, 1))
    fill()
    call("PATCH", "/v1/settings", {"replication": 3})
    start(3)
    until(lambda: address(3) in json.dumps(call("GET", "/v1/cluster")["nodes"]))
    start(4)
    until(lambda: settled(1, 3))
    fill_replicated()
    followers = crash()
    files = read(facts["addresses"])
    for name in facts["addresses"] if MYSQL else ():
        dump = run("mysqldump", *LOGIN, "--compact", "--hex-blob", name).splitlines()
        files[name + ".sql"] = "".join(line + "\n" for line in dump if not line.startswith("/*"))
    # What the release itself shows after this crash is what every later build must show.
    for n in followers:
        start(n)
    until(lambda: call("GET", D + "trips/rows/tail-2/BASE") and call("GET", "/v1/tokens"))
    facts["answers"] = answers(DATA + STATE)
    archive("mysql.zip" if MYSQL else "sqlite.zip", [], facts, files)
finally:
    kill(*nodes)
