"""Measure envcert side by side with MAiNGO, alkahest and Veritas, and whole commands against yardsticks.

It needs Linux and `pip install maingopy alkahest dtai-veritas`. docs/performance.md explains the output.
"""

import argparse
import os
from pathlib import Path

from tests.tools.benchmarks import width

PEERS = ["MAiNGO", "alkahest"]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=[Path(__file__).with_name("cases.yaml")], help="case files")
    parser.add_argument("--only", default="", help="run the cases whose name matches this pattern")
    parser.add_argument("--limit", type=float, default=20, help="CPU seconds for one tool's setting on one claim")
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=PEERS)
    parser.add_argument("--part", choices=["bounds", "processes", "width"], help="run this part alone")
    parser.add_argument("--ways", nargs="+", choices=width.WAYS, default=width.WAYS, help="for width: what to time")
    parser.add_argument("--keep", metavar="FOLDER", help="for width: leave the inputs and bundles here")
    parser.add_argument("--trees", nargs="+", metavar="ONNX", help="only set these ensembles beside Veritas")
    parser.add_argument("--vnnlib", metavar="CSV", help="only run these instances, each a network and a property")
    parser.add_argument(
        "--peer",
        nargs=2,
        action="append",
        default=[],
        metavar=("NAME", "COMMAND"),
        help="for --vnnlib: a verifier's command, which may use {network}, {property}, {result} and {limit}",
    )
    options = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # before NumPy loads

    if options.vnnlib:
        from tests.tools.benchmarks import vnnlib

        vnnlib.compare(options.vnnlib, dict(options.peer), options.only, options.limit)
        return
    if options.trees:
        from tests.tools.benchmarks import trees

        trees.compare(options.trees, options.limit)
        return
    if options.part == "width":
        width.measure(options.only, options.ways, options.limit, options.keep)
        return
    # First, because a child's peak memory counts that of its parent.
    if options.part != "bounds":
        from tests.tools.benchmarks import processes

        processes.compare()
    if options.part != "processes":
        from tests.tools.benchmarks import bounds
        from tests.tools.benchmarks.case_files import read_problems

        for path in options.cases:
            print(f"\n{path}")
            bounds.compare(read_problems(path, options.only), options.peers, options.limit)


if __name__ == "__main__":
    main()
