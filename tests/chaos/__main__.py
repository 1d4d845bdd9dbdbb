"""Runs real servers under random faults, and checks that nothing is lost or doubled."""

import argparse
import secrets
import shutil
import tempfile
from pathlib import Path

from chaos.rounds import run_chaos

parser = argparse.ArgumentParser(prog="./run chaos", description=__doc__)
parser.add_argument("--minutes", type=float, default=1)
parser.add_argument("--seed", type=int, default=secrets.randbelow(10**6), help="chooses the faults, not their timing")
arguments = parser.parse_args()

folder = Path(tempfile.mkdtemp(prefix="varve-chaos-"))
print(f"Seed {arguments.seed}. If a check fails, the story, the logs and the data stay in {folder}", flush=True)
chaos = run_chaos(folder, arguments.seed, arguments.minutes)
shutil.rmtree(folder)
print(f"Faults: {dict(chaos.faults.counts.most_common())}")
print(f"Statements: {dict(chaos.clients.outcomes.most_common())}")
print("Nothing was lost or doubled.")
