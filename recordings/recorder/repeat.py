#!/usr/bin/env python3
"""Runs a scenario five times against the real server that it describes.

    repeat.py SCENARIO...

The scenario has one strategy, with a `config`, and either a trace or closed-loop clients whose
times are constant. The five runs follow one another, and begin at different points between two ticks.
Their figures are written beside the scenario, as NAME.measured.csv. Clients leave a connection open
until the server closes it. Needs what record.py needs for the server. On a busy machine, run it
under `chrt -r 10`.
"""

import asyncio, csv, re, socket, sys, time, tomllib
from pathlib import Path

from servers import figures, live_children, running, write_csv

# From when a server is ready until its first request.
START_OFFSETS = [2.1, 2.3, 2.5, 2.7, 2.9]
SAMPLE_S = 0.25
COLUMNS = "start_offset_s latency_mean_s latency_p99_s workers_mean lost send_lag_max_s".split()


def seconds(text):
    return float(text.removesuffix("s"))


class Run:
    def __init__(self, server, zero):
        self.server, self.zero = server, zero
        self.latencies, self.lost, self.lag, self.closing = [], 0, 0.0, []

    async def until(self, at):
        await asyncio.sleep(self.zero + at - time.monotonic())
        self.lag = max(self.lag, time.monotonic() - self.zero - at)

    async def connect(self):
        path = self.server.root / "fpm.sock"
        if not path.exists():
            return await asyncio.open_connection("127.0.0.1", self.server.port)
        # Like nginx, it does not wait for room in the backlog.
        unix = socket.socket(socket.AF_UNIX, socket.SOCK_STREAM | socket.SOCK_NONBLOCK)
        unix.setblocking(False)
        unix.connect(str(path))
        return await asyncio.open_unix_connection(sock=unix)

    async def request(self, at, work, connection=None):
        """Uses `connection` if it is still open. Returns the connection, if that stays open."""
        await self.until(at)
        try:
            if connection is None or connection[0].at_eof():
                connection = await self.connect()
            reader, writer = connection
            writer.write(self.server.encode(work))
            answer = await reader.readuntil(b">")
        except (OSError, asyncio.IncompleteReadError):
            self.lost += 1
            return None
        self.latencies.append(time.monotonic() - self.zero - at)
        if not re.search(rb"<\d+ \d+>$", answer):
            sys.exit(f"not the script's answer: {answer}")
        closing = asyncio.create_task(close_after_server(reader, writer))
        self.closing.append(closing)
        return None if b"Connection: close" in answer else (reader, writer, closing)

    async def client(self, think, work, duration):
        at, kept = think, None
        while at < duration:
            await self.until(at)
            if kept:
                kept[2].cancel()
                await asyncio.wait([kept[2]])
            kept = await self.request(at, work, kept and kept[:2])
            at = time.monotonic() - self.zero + think

    async def sample(self, at):
        await asyncio.sleep(self.zero + at - time.monotonic())
        return live_children(self.server.pid)

    async def play(self, scenario, folder):
        arrivals, duration = scenario["arrivals"], seconds(scenario["duration"])
        if arrivals["kind"] == "closed":
            times = seconds(arrivals["think"]), seconds(scenario["work"]["io"]), duration
            load = [self.client(*times) for _ in range(arrivals["clients"])]
        else:
            with open(folder / arrivals["file"]) as file:
                rows = [(float(row["arrival_s"]), float(row["io_s"])) for row in csv.DictReader(file)]
            load = [self.request(*row) for row in rows if row[0] < duration]
        steps = range(round(duration / SAMPLE_S))
        samples = asyncio.gather(*(self.sample((step + 0.5) * SAMPLE_S) for step in steps))
        await asyncio.gather(*load)
        return [*figures(self.latencies, await samples), self.lost, round(self.lag, 4)]


async def close_after_server(reader, writer):
    await reader.read()
    writer.close()


def record(path, offset):
    scenario = tomllib.loads(path.read_text())
    [strategy] = scenario["strategy"]
    with running(strategy["kind"], path.parent / strategy["config"]) as server:
        return offset, *asyncio.run(Run(server, server.ready + offset).play(scenario, path.parent))


if __name__ == "__main__":
    for path in (Path(name).resolve() for name in sys.argv[1:]):
        runs = [record(path, offset) for offset in START_OFFSETS]
        write_csv(path.with_suffix(".measured.csv"), [COLUMNS, *runs])
