"""Time skl_linear beside its peers. A ratio is their time over ours; * marks report-only data."""

import argparse
import math
import re
import sys
import warnings

from sklearn.exceptions import ConvergenceWarning

from . import report
from .jobs import JOBS
from .jobs.fits import PROBLEMS
from .measure import Row
from .tuning import tune
from .workloads import QUICK


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "jobs", nargs="*", metavar="job", help=f"any of {', '.join(JOBS)}; default all"
    )
    parser.add_argument("-k", default="", metavar="PATTERN", help="only workloads that match")
    parser.add_argument("--quick", action="store_true", help="only the small workloads")
    parser.add_argument("--tune", action="store_true", help="find and record the best peers")
    parser.add_argument("--peer", action="append", help="with --tune: try only this peer")
    parser.add_argument("--chart", metavar="PNG", help="also draw the ratios there")
    options = parser.parse_args()
    if unknown := set(options.jobs) - set(JOBS):
        parser.error(f"no such job: {', '.join(unknown)}")
    warnings.simplefilter("ignore")
    warnings.filterwarnings("error", "The fit could not prove")  # Such a fit must have no time.

    chosen = [
        (job, name)
        for job in options.jobs or JOBS
        for name in JOBS[job]
        if re.search(options.k, name) and (not options.quick or name.split()[0] in QUICK)
    ]
    # Taking the jobs workload by workload loads each data set once.
    chosen.sort(key=lambda case: case[1].split()[0])
    rows = []
    for job, name in chosen:
        try:
            if not options.tune:
                rows.append(JOBS[job][name]())
                print(report.line(rows[-1]), file=sys.stderr, flush=True)
            elif job in PROBLEMS:
                tune(PROBLEMS[job][name], options.peer)
        except ConvergenceWarning as error:
            rows.append(Row(job, name, math.nan, math.nan, "", str(error), valid=False))
        except (ImportError, FileNotFoundError, LookupError) as error:
            print(f"skipped {job} on {name}: {error}", flush=True)
    if rows:
        rows.sort(key=lambda row: list(JOBS).index(row.job))
        print(report.table(rows), report.summary(rows), sep="\n\n")
        if options.chart:
            report.chart(rows, options.chart)


if __name__ == "__main__":
    main()
