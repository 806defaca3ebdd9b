"""What the recorders share: drawing a trace, running a server, and sending it requests."""

import contextlib, math, os, random, shutil, socket, statistics, struct, subprocess, sys
import tempfile, threading, time
from collections import namedtuple
from pathlib import Path

HERE = Path(__file__).resolve().parent
PORTS = range(18000, 19000)

# `ready` is on the monotonic clock. `encode` makes a request for so many seconds of sleep.
Server = namedtuple("Server", "pid port root ready encode")


def draw_trace(plan):
    rng, start, trace = random.Random(plan["seed"]), 0.0, []
    for end, rate in plan["rates"]:
        now = start
        while (now := now + rng.expovariate(rate)) < end:
            trace.append((round(now, 4), round(rng.lognormvariate(math.log(0.2), 0.7), 3)))
        start = end
    return trace


def write_csv(path, rows):
    path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))


def figures(latencies, workers):
    """The mean latency, its p99 and the mean number of workers."""
    p99 = sorted(latencies)[math.ceil(0.99 * len(latencies)) - 1]
    return [round(it, 4) for it in (statistics.mean(latencies), p99, statistics.mean(workers))]


def fastcgi(script, query):
    record = lambda kind, body: struct.pack(">BBHHxx", 1, kind, 1, len(body)) + body
    pairs = {"SCRIPT_FILENAME": script, "REQUEST_METHOD": "GET", "QUERY_STRING": query}
    params = b"".join(bytes([len(k), len(v)]) + (k + v).encode() for k, v in pairs.items())
    return record(1, struct.pack(">HB5x", 1, 0)) + record(4, params) + record(4, b"") + record(5, b"")


def http(_, query):
    return f"GET /sleep.php?{query} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()


def live_children(pid):
    def is_live(child):
        try:
            return Path(f"/proc/{child}/stat").read_text().rsplit(") ", 1)[1][0] != "Z"
        except OSError:
            return False

    return sum(map(is_live, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))


def free_port():
    while True:
        port = random.SystemRandom().choice(PORTS)
        with contextlib.suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port


@contextlib.contextmanager
def running(kind, config):
    """A server on loopback, in a temporary folder. `config` may use PORT and DOC_ROOT."""
    with tempfile.TemporaryDirectory() as root:
        os.chmod(root, 0o755)
        script, port = shutil.copy(HERE / "sleep.php", root), free_port()
        command, ready, protocol = {
            "php-fpm": (["php-fpm8.2", "-n", "-F", "-O", "-p", root, "-y"], "ready to handle", fastcgi),
            "apache-prefork": (["apache2", "-DFOREGROUND", "-d", root, "-f"], "resuming normal", http),
        }[kind]
        env = {**os.environ, "PORT": str(port), "DOC_ROOT": root}
        # Apache signals its whole process group when it stops.
        server = subprocess.Popen(
            [*command, config], env=env, stderr=subprocess.PIPE, text=True, start_new_session=True
        )
        try:
            if not any(ready in line for line in server.stderr):
                sys.exit(f"{command[0]} did not start with {config}")
            ready_at = time.monotonic()
            threading.Thread(target=server.stderr.read, daemon=True).start()
            encode = lambda work: protocol(script, str(round(work * 1e6)))
            yield Server(server.pid, port, Path(root), ready_at, encode)
        finally:
            server.terminate()
            server.wait()
