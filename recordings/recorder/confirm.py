#!/usr/bin/env python3
"""Tunes PHP-FPM on a recording's trace, and replays the trace against the recommended pool.

    confirm.py FOLDER POOLSIM TARGET

FOLDER is a recording, POOLSIM the program, and TARGET such as "p99<=1.5s". The pool as recorded runs
beside the recommended one. Prints predicted and measured figures, and changes nothing in FOLDER.
Needs what record.py needs for PHP-FPM.
"""

import csv, json, subprocess, sys, tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from record import FOLDER, DURATION, record_server
from servers import figures

POOLSIM, TARGET = sys.argv[2:]
METRICS = ["latency_mean_s", "latency_p99_s", "workers_mean"]


def poolsim(*arguments):
    return json.loads(subprocess.check_output([POOLSIM, *arguments, "--format", "json"]))


def main(root):
    # No `first_tick`: as in service, the tuner does not know when in the second PHP-FPM ticks.
    scenario = root / "scenario.toml"
    scenario.write_text(
        f'duration = "{DURATION}s"\n'
        f'arrivals = {{ kind = "trace", file = {json.dumps(str(FOLDER / "trace.csv"))} }}\n'
        f'strategy = [{{ kind = "php-fpm", config = {json.dumps(str(FOLDER / "dynamic.conf"))} }}]\n'
    )
    tuned = poolsim("tune", scenario, "--target", TARGET)
    directives = tuned["tuning"]["strategies"][0]["directives"]
    current = (FOLDER / "dynamic.conf").read_text().splitlines(keepends=True)
    kept = "".join(line for line in current if not line.startswith("pm"))
    (root / "tuned.conf").write_text(kept + directives)
    print(directives)

    with open(FOLDER / "trace.csv") as file:
        trace = [(float(row["arrival_s"]), float(row["io_s"])) for row in csv.DictReader(file)]
    configs = {"current": FOLDER / "dynamic.conf", "recommended": root / "tuned.conf"}
    rows = {"current": poolsim("run", scenario, "--set", "replications=400"), "recommended": tuned}
    with ProcessPoolExecutor(2) as pool:
        jobs = {name: pool.submit(record_server, "php-fpm", it, trace) for name, it in configs.items()}
    for name, job in jobs.items():
        _, served, workers = job.result()
        latencies = [it.ended - it.arrival for it in served]
        for metric, real in zip(METRICS, figures(latencies, workers)):
            predicted = rows[name]["results"][0]["metrics"][metric]["value"]
            print(f"{name:12} {metric:15} predicted {predicted:7.3f}  measured {real:7.3f}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
