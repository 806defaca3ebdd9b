#!/usr/bin/env python3
"""Sends the same traffic through nginx to several PHP-FPM pools at once, and keeps nginx's logs.

    behind_nginx.py FOLDER

FOLDER holds plan.toml. It gains NAME.conf for each pool, NAME.log.gz for those that the plan keeps,
and measured.csv, with the latency of the requests that reached each pool.
Needs Python 3.11 and Debian 12's nginx and php-fpm. On a busy machine, run it under `chrt -r 10`.
The servers listen on loopback, run from a temporary folder and are stopped afterwards.
"""

import asyncio, gc, gzip, math, os, random, shutil, statistics, subprocess, sys
import tempfile, time, tomllib
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from servers import free_port

FOLDER = Path(sys.argv[1]).resolve()
PLAN = tomllib.loads((FOLDER / "plan.toml").read_text())
NGINX = """
daemon off; pid nginx.pid; error_log error.log; events {{ worker_connections 4096; }}
http {{
  log_format timed '$msec "$request_method $request_uri" $status $request_time $upstream_response_time';
  access_log access.log timed;
  server {{
    listen 127.0.0.1:{port} backlog=4096;
    location /assets/ {{ root {root}; try_files /asset =404; }}
    location / {{
      fastcgi_pass unix:{root}/fpm.sock;
      fastcgi_param SCRIPT_FILENAME {root}/behind_nginx.php;
      fastcgi_param REQUEST_METHOD GET;
    }}
  }}
}}
"""


def draw_traffic() -> list[tuple[float, str, float]]:
    """Each request's arrival, path and work, in seconds."""
    rng, start, traffic = random.Random(PLAN["seed"]), 0.0, []
    for end, rate in PLAN["rates"]:
        weights = [route["shares"][rate >= PLAN["burst_rate"]] for route in PLAN["routes"]]
        now = start
        while (now := now + rng.expovariate(rate)) < end:
            [route] = rng.choices(PLAN["routes"], weights)
            work = rng.lognormvariate(math.log(route["median"]), route["sigma"])
            traffic.append((now, route["path"].format(rng.randrange(10_000)), work))
            if rng.random() < PLAN["assets"]:
                traffic.append((now + rng.uniform(0.2, 0.5), rng.choice(["/assets/site.css", "/assets/logo.png?v=3"]), 0))
        start = end
    checks = range(int(start / PLAN["health_check_every"]))
    return traffic + [(PLAN["health_check_every"] * check, "/health", 0.001) for check in checks]


async def send(traffic: list[tuple[float, str, float]], port: int) -> float:
    """Returns how late the latest request was sent."""
    gc.disable()  # A collection would hold up sending.
    zero = time.monotonic() + 1.5

    async def request(arrival: float, path: str, work: float) -> float:
        await asyncio.sleep(zero + arrival - time.monotonic())
        lag = time.monotonic() - zero - arrival
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        writer.write(f"GET {path} HTTP/1.0\r\nX-Work: {round(work * 1e6)}\r\n\r\n".encode())
        assert b" 200 " in (await reader.read())[:16], path
        writer.close()
        return lag

    return max(await asyncio.gather(*(request(*row) for row in traffic)))


def record(name: str, settings: dict[str, str | int]) -> str:
    """Returns the pool's line of measured.csv."""
    config = FOLDER / f"{name}.conf"
    lines = [f"pm{'' if key == 'pm' else '.' + key} = {value}\n" for key, value in settings.items()]
    config.write_text("[www]\nuser = nobody\ngroup = nogroup\nlisten = fpm.sock\nlisten.mode = 0666\n" + "".join(lines))
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder)
        os.chmod(root, 0o755)
        shutil.copy(Path(__file__).with_suffix(".php"), root)
        (root / "asset").write_bytes(bytes(20_000))
        (root / "fpm.conf").write_text(f"[global]\nerror_log = fpm.log\ninclude = {config}\n")
        port = free_port()
        (root / "nginx.conf").write_text(NGINX.format(port=port, root=root))
        # The pools start apart, so that they do not all tick together.
        time.sleep(random.SystemRandom().random())
        servers = [subprocess.Popen(["php-fpm8.2", "-n", "-F", "-p", root, "-y", root / "fpm.conf"])]
        try:
            time.sleep(random.SystemRandom().random())
            servers.append(subprocess.Popen(["nginx", "-p", root, "-c", "nginx.conf", "-e", "error.log"]))
            lag = asyncio.run(send(draw_traffic(), port))
        finally:
            for server in servers:
                server.terminate()
                server.wait()
        log = (root / "access.log").read_text()
    if name in PLAN["keep"]:
        (FOLDER / f"{name}.log.gz").write_bytes(gzip.compress(log.encode(), mtime=0))
    took = sorted(float(line.split()[-2]) for line in log.splitlines() if "/assets/" not in line)
    p99 = took[math.ceil(0.99 * len(took)) - 1]
    return f"{name},{len(took)},{statistics.mean(took):.4f},{p99},{lag:.4f}\n"


if __name__ == "__main__":
    with ProcessPoolExecutor(len(PLAN["pools"])) as pool:
        rows = pool.map(record, PLAN["pools"], PLAN["pools"].values())
        header = "pool,requests,latency_mean_s,latency_p99_s,send_lag_max_s\n"
        (FOLDER / "measured.csv").write_text(header + "".join(rows))
