#!/usr/bin/env python3
"""Replays one trace against PHP-FPM (dynamic, ondemand), Apache prefork and Java, all at once.

    record.py FOLDER

FOLDER holds plan.toml, dynamic.conf, ondemand.conf and httpd.conf. It gains trace.csv,
measured.csv, workers.csv and scenario.toml.
Needs Python 3.11 and Debian 12's php-fpm, apache2, libapache2-mod-php and a JDK.
The servers listen on loopback, run from a temporary folder and are stopped afterwards.
"""

import asyncio, json, re, statistics, subprocess, sys, time, tomllib
from collections import namedtuple
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from servers import HERE, draw_trace, figures, live_children, running, write_csv

FOLDER = Path(sys.argv[1]).resolve()
PLAN = tomllib.loads((FOLDER / "plan.toml").read_text())
RATES, JAVA, START_OFFSET = PLAN["rates"], PLAN["java"], PLAN["start_offset_s"]
DURATION = RATES[-1][0]
# Both servers ask for a second of sleep, and wake about a millisecond late.
TICK_PERIOD = 1.001

# In seconds, on the monotonic clock.
Served = namedtuple("Served", "worker arrival began work ended")


async def replay(trace, zero, server):
    async def request(arrival, work):
        await asyncio.sleep(zero + arrival - time.monotonic())
        reader, writer = await asyncio.open_connection("127.0.0.1", server.port)
        writer.write(server.encode(work))
        worker, began = re.search(rb"<(\d+) (\d+)>", await reader.read()).groups()
        writer.close()
        return Served(int(worker), zero + arrival, int(began) / 1e9, work, time.monotonic())

    async def sample(at):
        await asyncio.sleep(zero + at - time.monotonic())
        return live_children(server.pid)

    samples = asyncio.gather(*(sample(step / 10) for step in range(10 * DURATION)))
    return await asyncio.gather(*(request(*row) for row in trace)), await samples


def record_server(kind, config, trace):
    with running(kind, config) as server:
        zero = server.ready + START_OFFSET
        served, workers = asyncio.run(replay(trace, zero, server))
    keys = f'kind = "{kind}"\nconfig = "{config.name}"\n'
    keys += f'first_tick = "{-START_OFFSET % TICK_PERIOD:.3f}s"\n'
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
    trace = draw_trace(PLAN)
    write_csv(folder / "trace.csv", [("arrival_s", "io_s"), *trace])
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
        latencies = [it.ended - it.arrival for it in served]
        measured.append((name, *figures(latencies, workers), len(trace) - len(served)))
        scenario += f'\n[[strategy]]\nname = "{name}"\n{keys}'
        scenario += f'workers.request_overhead = "{overhead(served) * 1e3:.1f}ms"\n'
    write_csv(folder / "measured.csv", measured)
    write_csv(folder / "workers.csv", [runs, *zip(*(workers for *_, workers in runs.values()))])
    (folder / "scenario.toml").write_text(scenario)


if __name__ == "__main__":
    main(FOLDER)
