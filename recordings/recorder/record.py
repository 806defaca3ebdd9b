#!/usr/bin/env python3
"""Replays one trace against PHP-FPM (dynamic, ondemand), Apache prefork and Java, all at once.

    record.py FOLDER

FOLDER holds plan.toml, dynamic.conf, ondemand.conf and httpd.conf. It gains trace.csv,
measured.csv, workers.csv and scenario.toml.
Needs Python 3.11 and Debian 12's php-fpm, apache2, libapache2-mod-php and a JDK.
The servers listen on loopback, run from a temporary folder and are stopped afterwards.
"""

import asyncio, json, math, os, random, re, shutil, socket, statistics, struct, subprocess, sys
import tempfile, threading, time, tomllib
from collections import namedtuple
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

FOLDER = Path(sys.argv[1]).resolve()
PLAN = tomllib.loads((FOLDER / "plan.toml").read_text())
RATES, JAVA, START_OFFSET = PLAN["rates"], PLAN["java"], PLAN["start_offset_s"]
DURATION = RATES[-1][0]
# Both servers ask for a second of sleep, and wake about a millisecond late.
TICK_PERIOD = 1.001
HERE = Path(__file__).resolve().parent

# In seconds, on the monotonic clock.
Served = namedtuple("Served", "worker arrival began work ended")


def draw_trace():
    rng, start, trace = random.Random(PLAN["seed"]), 0.0, []
    for end, rate in RATES:
        now = start
        while (now := now + rng.expovariate(rate)) < end:
            trace.append((round(now, 4), round(rng.lognormvariate(math.log(0.2), 0.7), 3)))
        start = end
    return trace


def fastcgi(script, query):
    record = lambda kind, body: struct.pack(">BBHHxx", 1, kind, 1, len(body)) + body
    pairs = {"SCRIPT_FILENAME": script, "REQUEST_METHOD": "GET", "QUERY_STRING": query}
    params = b"".join(bytes([len(k), len(v)]) + (k + v).encode() for k, v in pairs.items())
    return record(1, struct.pack(">HB5x", 1, 0)) + record(4, params) + record(4, b"") + record(5, b"")


def http(_, query):
    return f"GET /sleep.php?{query} HTTP/1.0\r\n\r\n".encode()


def live_children(pid):
    def is_live(child):
        try:
            return Path(f"/proc/{child}/stat").read_text().rsplit(") ", 1)[1][0] != "Z"
        except OSError:
            return False

    return sum(map(is_live, Path(f"/proc/{pid}/task/{pid}/children").read_text().split()))


async def replay(trace, zero, port, encode, script, pid):
    async def request(arrival, work):
        await asyncio.sleep(zero + arrival - time.monotonic())
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(encode(script, str(round(work * 1e6))))
        worker, began = re.search(rb"<(\d+) (\d+)>", await reader.read()).groups()
        writer.close()
        return Served(int(worker), zero + arrival, int(began) / 1e9, work, time.monotonic())

    async def sample(at):
        await asyncio.sleep(zero + at - time.monotonic())
        return live_children(pid)

    samples = asyncio.gather(*(sample(step / 10) for step in range(10 * DURATION)))
    return await asyncio.gather(*(request(*row) for row in trace)), await samples


def record_server(kind, config, trace):
    with tempfile.TemporaryDirectory() as root:
        os.chmod(root, 0o755)
        script = shutil.copy(HERE / "sleep.php", root)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        command, ready, encode = {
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
            zero = time.monotonic() + START_OFFSET
            threading.Thread(target=server.stderr.read, daemon=True).start()
            served, workers = asyncio.run(replay(trace, zero, port, encode, script, server.pid))
        finally:
            server.terminate()
            server.wait()
    keys = f'kind = "{kind}"\nconfig = "{config.name}"\n'
    keys += f'first_tick = "{-START_OFFSET % TICK_PERIOD:.3f}s"\ntick_period = "{TICK_PERIOD}s"\n'
    if config.stem == "ondemand":
        keys += f"clock_fraction = {zero % 1:.4f}\n"
    return keys, served, workers


def record_java(trace_file):
    command = ["java", HERE / "Replay.java", trace_file, DURATION, *map(JAVA.get, ["core", "max", "capacity", "keep_alive_ms"])]
    workers, rows = map(json.loads, subprocess.check_output(list(map(str, command))).splitlines())
    keys = 'kind = "java-executor"\ncore = {core}\nmax = {max}\nkeep_alive = "{keep_alive_ms}ms"\n'
    keys += "queue.capacity = {capacity}\n"
    return keys.format(**JAVA), [Served(row[0], *(ns / 1e9 for ns in row[1:])) for row in rows], workers


def overhead(served):
    """The median gap between two sleeps of one worker, where the second request was waiting."""
    turns = sorted(served, key=lambda it: (it.worker, it.began))
    pairs = [(a.began + a.work, b) for a, b in zip(turns, turns[1:]) if a.worker == b.worker]
    return statistics.median(b.began - free for free, b in pairs if b.arrival < free)


def main(folder):
    trace = draw_trace()
    write = lambda name, rows: (folder / name).write_text(
        "".join(",".join(map(str, row)) + "\n" for row in rows)
    )
    write("trace.csv", [("arrival_s", "io_s"), *trace])
    with ProcessPoolExecutor(4) as pool:
        jobs = {
            "php-fpm-dynamic": pool.submit(record_server, "php-fpm", folder / "dynamic.conf", trace),
            "php-fpm-ondemand": pool.submit(record_server, "php-fpm", folder / "ondemand.conf", trace),
            "apache-prefork": pool.submit(record_server, "apache-prefork", folder / "httpd.conf", trace),
            "java-executor": pool.submit(record_java, folder / "trace.csv"),
        }
    runs = {name: job.result() for name, job in jobs.items()}
    measured = [("strategy", "latency_mean_s", "latency_p99_s", "workers_mean", "rejected")]
    scenario = f'duration = "{DURATION}s"\narrivals = {{ kind = "trace", file = "trace.csv" }}\n'
    for name, (keys, served, workers) in runs.items():
        latencies = sorted(it.ended - it.arrival for it in served)
        p99 = latencies[math.ceil(0.99 * len(latencies)) - 1]
        figures = (round(it, 4) for it in (statistics.mean(latencies), p99, statistics.mean(workers)))
        measured.append((name, *figures, len(trace) - len(served)))
        scenario += f'\n[[strategy]]\nname = "{name}"\n{keys}'
        scenario += f'workers.request_overhead = "{overhead(served) * 1e3:.1f}ms"\n'
    write("measured.csv", measured)
    write("workers.csv", [runs, *zip(*(workers for *_, workers in runs.values()))])
    (folder / "scenario.toml").write_text(scenario)


if __name__ == "__main__":
    main(FOLDER)
