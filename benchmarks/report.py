"""Rows as Markdown tables."""

from statistics import geometric_mean

from .measure import Row
from .workloads import REPORT_ONLY

HEADER = (
    "| job | workload | ours, ms | peer, ms | ratio | peer | peak MB, ours / peer | accuracy |\n"
    "| --- | --- | ---: | ---: | ---: | --- | ---: | --- |"
)


def is_report_only(row: Row) -> bool:
    return row.workload.split()[0] in REPORT_ONLY


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def line(row: Row) -> str:
    memory = " / ".join(figure(size / 1e6) if size else "-" for size in row.memory or ())
    ours = figure(1e3 * row.ours) if row.valid else "inexact"
    workload = row.workload + "*" * is_report_only(row)
    cells = row.job, workload, ours, figure(1e3 * row.theirs), f"{row.ratio:.2f}", row.peer
    return "| " + " | ".join((*cells, memory, row.note)) + " |"


def summary(rows: list[Row]) -> str:
    lines = [
        "| job | workloads | geometric mean | worst | at |",
        "| --- | --- | ---: | ---: | --- |",
    ]
    for job in dict.fromkeys(row.job for row in rows):
        for report_only in (False, True):
            group = [row for row in rows if row.job == job and is_report_only(row) == report_only]
            if group:
                worst = min(group, key=lambda row: row.ratio)
                mean = geometric_mean(row.ratio for row in group) if worst.ratio else 0.0
                kind = f"{len(group)} {'report-only' if report_only else 'tuned'}"
                lines.append(
                    f"| {job} | {kind} | {mean:.2f} | {worst.ratio:.2f} | {worst.workload} |"
                )
    return "\n".join(lines)


def table(rows: list[Row]) -> str:
    return "\n".join([HEADER, *map(line, sorted(rows, key=lambda row: row.ratio))])


def chart(rows: list[Row], path: str) -> None:
    """One dot a workload, for the jobs whose peer is another library."""
    from matplotlib.figure import Figure

    rows = [row for row in rows if row.ratio and not row.peer.startswith(("our own", "np.", "in "))]
    jobs = list(dict.fromkeys(row.job for row in rows))
    figure = Figure(figsize=(8, 1.2 + 0.32 * len(jobs)), layout="constrained")
    ax = figure.subplots()
    for report_only, name, colour in (
        (False, "tuned to", "#0072B2"),
        (True, "only reported", "#E69F00"),
    ):
        group = [row for row in rows if is_report_only(row) == report_only]
        heights = [jobs.index(row.job) + 0.3 * (report_only - 0.5) for row in group]
        ax.scatter([row.ratio for row in group], heights, s=14, color=colour, label=name)
    ax.axvline(1, color="black", linewidth=0.8)
    ax.set(xscale="log", xlabel="peer's time / ours", ylim=(len(jobs) - 0.5, -0.5))
    ticks = 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100
    ax.set_xticks(ticks, list(map(str, ticks)))
    ax.set_yticks(range(len(jobs)), jobs)
    ax.grid(color="#eeeeee")
    ax.set_axisbelow(True)
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    figure.savefig(path, dpi=100)
