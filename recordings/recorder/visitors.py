#!/usr/bin/env python3
"""Sends the same visitors, who keep their connections as browsers do, to Apache pools of three sizes.

    visitors.py FOLDER

FOLDER gains SIZE.conf for each pool, access.log.gz from the largest, and measured.csv.
Needs what record.py needs for Apache. On a busy machine, run it under `chrt -r 10`.
"""

import asyncio, contextlib, gc, gzip, math, random, sys, time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from servers import HERE, Server, figures, running, write_csv

FOLDER = Path(sys.argv[1]).resolve()
SIZES = [55, 65, 130]
LOG = r'CustomLog access.log "%h %{usec}t \"%r\" %>s %D"'
Visit = list[tuple[float, float]]


def draw_visits() -> list[Visit]:
    """Each visitor's requests, as their times and their work. Two bursts of visitors come in 80 s."""
    rng, now, visits = random.Random(6), 0.0, []
    while (now := now + rng.expovariate(14 if 20 < now % 40 < 26 else 3)) < 80:
        at, visit = now, []
        for _ in range(rng.randint(1, 4)):
            work = rng.lognormvariate(math.log(0.1), 0.5)
            visit.append((at, work))
            at += work + 0.3 + rng.expovariate(1 / 2)
        visits.append(visit)
    return visits


async def send(server: Server) -> list[float]:
    """Returns each request's latency."""
    gc.disable()  # A collection would hold up sending.
    zero, latencies = time.monotonic() + 1, []

    async def browse(number: int, visit: Visit) -> None:
        address = (f"127.0.{1 + number // 200}.{1 + number % 200}", 0)
        await asyncio.sleep(zero + visit[0][0] - time.monotonic())
        writer = None
        for (at, work), following in zip(visit, [it[0] for it in visit[1:]] + [None]):
            if writer is None or writer.is_closing():
                reader, writer = await asyncio.open_connection("127.0.0.1", server.port, local_addr=address)
            writer.write(server.encode(work))
            await reader.readuntil(b">")
            latencies.append(time.monotonic() - zero - at)
            # The connection stays open until the next request, unless the server closes it.
            pause = lambda: following and max(0, zero + following - time.monotonic())
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(reader.read(), pause())
                writer.close()
            await asyncio.sleep(pause() or 0)

    await asyncio.gather(*(browse(*it) for it in enumerate(draw_visits())))
    return latencies


def record(size: int) -> tuple[int, int, float, float]:
    common = (HERE.parent / "waves/httpd.conf").read_text().split("KeepAlive")[0]
    pool = f"StartServers {size}\nMinSpareServers {size}\nMaxSpareServers {size + 1}\nMaxRequestWorkers {size}\n"
    config = FOLDER / f"{size}.conf"
    config.write_text(f"{common}{LOG}\n{pool}")
    with running("apache-prefork", config) as server:
        latencies = asyncio.run(send(server))
        if size == SIZES[-1]:
            (FOLDER / "access.log.gz").write_bytes(gzip.compress((server.root / "access.log").read_bytes(), mtime=0))
    return size, len(latencies), *figures(latencies, [size])[:2]


if __name__ == "__main__":
    with ProcessPoolExecutor(len(SIZES)) as workers:
        header = ("pool", "requests", "latency_mean_s", "latency_p99_s")
        write_csv(FOLDER / "measured.csv", [header, *workers.map(record, SIZES)])
