"""Grows to PEAK_MIB, and then starts many short children, with vfork and with fork."""
import multiprocessing
import os
import re
import subprocess
import time


def used_mib():
    with open("/proc/self/status") as status:
        return int(re.search(r"RssAnon:\s+(\d+)", status.read())[1]) / 1024


kept = []
while used_mib() < int(os.environ["PEAK_MIB"]):
    kept.append(b"x" * (1 << 20))

for _ in range(100):
    subprocess.run(["true"], check=True)
with multiprocessing.get_context("fork").Pool(4) as pool:
    pool.map(time.sleep, [0.05] * 24)
