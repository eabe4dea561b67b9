"""The whole-process cases, by group. @name is an input from inputs.py, and output goes to /dev/null."""

from dataclasses import replace

from benchmarks.contest import Case, Run

POLARS_RANGES = "python -m benchmarks.peers.polars_ranges"
POLARS_TRAFFIC = "python -m benchmarks.peers.polars_traffic"
DUCKDB = "python -m benchmarks.peers.with_duckdb"
CLICKHOUSE = "python -m benchmarks.peers.with_clickhouse"
IP_TRIE = "python -m benchmarks.peers.clickhouse_lookup @addresses-20m.txt"
SORTED = "tail -n +2 | tr -d '\"' | sort"  # ClickHouse's threads change the order of its rows
TOP_ROWS = "cut -d, -f1-4 | tr -d '\"'"  # without the percentiles, which each peer rounds in its own way
ADDED = " ".join(f"--add {name}=@attributes-1m.csv#{name}" for name in ("country", "asn", "organisation"))
NETWORKS = "examples/networks.csv"
IMPORTS = Run("importing Numba, Arrow and Polars", "python -c 'import numba, pyarrow, polars'", None)
REPORT_ROWS, NETWORK_ROWS = "cut -d, -f1-6 | sort", "cut -d, -f1-4 | tr -d '\"' | sort"
ALERTS = "--threshold 450"  # between the generated traffic's usual rate and its bursts


def ranges(name: str, arguments: str, view: str | None = "cat") -> Run:
    return Run(name, f"seamline ranges {arguments}", view)


def iprange(arguments: str, view: str | None = "cat") -> Run:
    return Run("iprange", f"iprange {arguments}", view)


def set_case(name: str, ours: str, theirs: str, cidr: bool = False) -> Case:
    if cidr:
        return Case(ranges(name, f"{ours} --format cidr", "sed 's,/32$,,'"), (iprange(theirs),))
    return Case(ranges(name, ours), (iprange(f"--print-ranges {theirs}"),))


def polars_case(name: str, operation: str, files: str, options: str = "", program: str = "") -> Case:
    peer = Run("Polars", f"{POLARS_RANGES} {program or operation} {files}")
    return Case(ranges(name, f"{operation} {files} {options}"), (peer,))


def sort_merge(logs: str, view: str | None = "cat", batch: int = 64) -> Run:
    """The default batch size needs temporary files for 64 logs, and a far larger one is slower for 1,000."""
    return Run("sort -m", f"sort -m --batch-size={batch} {logs}/*", view)


def merge_case(name: str, logs: str) -> Case:
    return Case(Run(name, f"seamline merge {logs}"), (sort_merge(logs),))


def slow_peers(case: Case) -> Case:
    return replace(case, peers=tuple(replace(peer, once=True) for peer in case.peers))


def reports(name: str, log: str) -> Run:
    return Run(name, f"seamline traffic {log} --table reports --format csv", REPORT_ROWS)


def table_peers(arguments: str, view: str) -> tuple[Run, ...]:
    return Run("DuckDB", f"{DUCKDB} {arguments}", view), Run("Polars", f"{POLARS_TRAFFIC} {arguments}", view)


def reports_case(name: str, log: str) -> Case:
    return Case(reports(name, log), table_peers(f"reports {log}", REPORT_ROWS))


def clickhouse_reports(log: str) -> Run:
    return Run("ClickHouse", f"{CLICKHOUSE} reports {log}", f"tr -d '\"' | {REPORT_ROWS}")


def log_case(name: str, log: str) -> Case:
    return Case(reports(name, log), (clickhouse_reports(log), *table_peers(f"reports {log}", REPORT_ROWS)))


def beside_own(best: Run, *others: Run) -> list[Case]:
    """Other ways to do a job, beside Seamline's fastest. They are compared if they have a view."""
    return [Case(other, (Run(best.name, best.command, other.view),)) for other in others]


def python(name: str, statement: str, argument: str) -> Run:
    return Run(name, f"python -c 'import sys, seamline; {statement}' {argument}", None)


def cold(name: str, command: str) -> Case:
    return Case(Run(f"{name}, first run", f"NUMBA_CACHE_DIR=$SCRATCH {command}", None, once=True))


def scaling(name: str, command: str, small: str, large: str) -> list[Case]:
    """The ratios read as growth in time for ten times the input, and as the gain from more cores."""
    whole = command.format(large)
    return [
        Case(
            Run(f"{name}, two cores", f"taskset -c 0,1 {whole}"), (Run("one core", f"taskset -c 0 {whole}"),)
        ),
        Case(Run(f"{name}, 1x", command.format(small), None), (Run("10x", whole, None),)),
    ]


HEADLINE = [
    set_case("union, 20 M IPv4", "union @ranges-20m.txt", "@ranges-20m.txt"),
    Case(
        ranges("exclusive, 20 M IPv4 (iprange: union)", "exclusive @ranges-20m.txt"),
        (iprange("--print-ranges @ranges-20m.txt", None),),
        Run("Polars", f"{POLARS_RANGES} exclusive @ranges-20m.txt"),
    ),
    slow_peers(set_case("union to CIDR, 20 M IPv4", "union @ranges-20m.txt", "@ranges-20m.txt", cidr=True)),
    slow_peers(
        set_case(
            "subtract 2 M from 20 M IPv4",
            "subtract @ranges-20m.txt --minus @ranges-2m.txt",
            "@ranges-20m.txt --except @ranges-2m.txt",
        )
    ),
    polars_case("union, 5 M IPv6", "union", "@ipv6-5m.txt", program="union_ipv6"),
    Case(
        ranges("20 M lookups in 1 M ranges", "lookup @addresses-20m.txt --networks @networks-1m.csv"),
        (
            Run("Polars", f"{POLARS_RANGES} lookup @addresses-20m.txt @networks-1m.csv"),
            Run("DuckDB ASOF join", f"{DUCKDB} lookup @addresses-20m.txt @networks-1m.csv"),
        ),
    ),
    Case(
        ranges("20 M lookups in 1 M CIDRs", "lookup @addresses-20m.txt --networks @blocks-1m.csv", SORTED),
        (Run("ClickHouse ip_trie", f"{IP_TRIE} @blocks-1m.csv", SORTED, once=True),),
    ),
    Case(
        ranges("20 M lookups of three attributes", f"lookup @addresses-20m.txt {ADDED}", SORTED),
        (Run("ClickHouse ip_trie", f"{IP_TRIE} @attributes-1m.csv", SORTED, once=True),),
    ),
    Case(
        ranges("grep, 30 M lines", "grep @blocklist.txt @access-30m.log"),
        (Run("grepcidr", "grepcidr -f @blocklist.txt @access-30m.log", once=True),),
    ),
    Case(Run("merge, 64 files", "seamline merge @logs-5gb-64"), (sort_merge("@logs-5gb-64", batch=128),)),
    slow_peers(merge_case("merge, 1,000 files", "@logs-5gb-1000")),
    log_case("traffic, 30 M Combined lines", "@access-30m.log"),
    *(
        Case(
            Run(
                f"traffic as {form} with alerts, 30 M lines (ClickHouse: reports)",
                f"seamline traffic @access-30m.log {ALERTS} --format {form}",
                None,
            ),
            (replace(clickhouse_reports("@access-30m.log"), view=None),),
        )
        for form in ("text", "html")
    ),
    Case(
        Run(
            "top paths, 20 M lines",
            "seamline top @timed-20m.log --by path --format csv",
            TOP_ROWS,
        ),
        tuple(
            Run(name, f"python -m benchmarks.peers.top {name.lower()} @timed-20m.log", TOP_ROWS)
            for name in ("ClickHouse", "DuckDB", "Polars")
        ),
    ),
    reports_case("traffic, 30 M CSV lines", "@access-30m.csv"),
]

TWO_LISTS = "@ranges-2m.txt @ranges-1m.txt"
RANGES = [
    set_case("intersect, 2 M and 1 M", f"intersect {TWO_LISTS}", f"--common {TWO_LISTS}"),
    set_case("overlaps by input", f"overlaps {TWO_LISTS} --count-by input", f"--common {TWO_LISTS}"),
    set_case(
        "subtract to CIDR, 1 M from 2 M",
        "subtract @ranges-2m.txt --minus @ranges-1m.txt",
        "@ranges-2m.txt --except @ranges-1m.txt",
        cidr=True,
    ),
    Case(
        ranges("compare, 2 M and 1 M", f"compare {TWO_LISTS}", "tail -n 1 | cut -d, -f6"),
        (iprange(f"--compare {TWO_LISTS}", "cut -d, -f8"),),
    ),
    polars_case("overlaps, 2 M", "overlaps", "@ranges-2m.txt"),
    polars_case("flatten, 1 M", "flatten", "@labelled-1m.csv", "--format csv"),
    set_case("union, one giant over 2 M", "union @giant-2m.txt", "@giant-2m.txt"),
    set_case("union, 2 M in one /16", "union @narrow-2m.txt", "@narrow-2m.txt"),
    set_case("union, 2 M copies", "union @copies-2m.txt", "@copies-2m.txt"),
]

# sort would tear stack traces, so the reference folds each record into one line first.
WHOLE_RECORDS = r"""awk '{ printf "%s%s", (/^2024/ ? (NR > 1 ? "\n" : "") : "\1"), $0 } END { print "" }'"""
WHOLE_MERGE = Run("the whole merge of plain logs", "seamline merge @logs-5gb-64", None)
MERGE = [
    Case(Run("merge, selective --grep", f"{WHOLE_MERGE.command} --grep request=2b8a", None), (WHOLE_MERGE,)),
    Case(Run("merge, 5 GB with 5% stack traces", "seamline merge @logs-5gb-traces", None), (WHOLE_MERGE,)),
    Case(Run("merge, a 5 GB tar.gz", "seamline merge @logs-5gb.tar.gz", None, once=True), (WHOLE_MERGE,)),
    Case(
        Run("merge, 64 gzip files", "seamline merge @logs-gzip"),
        (Run("gzip and sort -m", "eval sort -m --batch-size=64 $(printf '<(gzip -dc %q) ' @logs-gzip/*)"),),
    ),
    Case(
        Run("merge, 5% stack traces (sort tears them)", "seamline merge @logs-traces"),
        (sort_merge("@logs-traces", None),),
        Run("awk and sort", rf"{WHOLE_RECORDS} @logs-traces/* | sort | tr '\1' '\n'"),
    ),
    Case(
        Run("merge, shuffled", "seamline merge @logs-shuffled"), (Run("sort", "sort -S 1G @logs-shuffled/*"),)
    ),
    Case(
        Run("merge, 200,000 records", "seamline merge @logs-25mb", "sort"),
        (Run("lnav", "HOME=$SCRATCH lnav -n @logs-25mb/*", "sort", once=True),),
    ),
]

TRAFFIC = [
    Case(
        Run(
            "traffic with --networks, 30 M lines",
            f"seamline traffic @access-30m.log --networks {NETWORKS} --table networks --format csv",
            NETWORK_ROWS,
        ),
        table_peers(f"networks @access-30m.log {NETWORKS}", NETWORK_ROWS),
    ),
    log_case("traffic, 30 M JSON lines", "@access-30m.jsonl"),
    log_case("traffic, 30 M lines of gzip", "@access-30m.log.gz"),
    Case(
        reports("traffic, 20 M lines in Docker's JSON", "@docker-20m.log"),
        (clickhouse_reports("@docker-20m.log"),),
    ),
    reports_case("traffic, 3 M lines of gzip", "@access-3m.log.gz"),
    Case(
        Run(
            "traffic to HTML, 500,000 lines",
            "seamline traffic @access-500k.log --format html",
            "grep -oP 'Hits</dt><dd>\\K[\\d,]+' | tr -d ,",
        ),
        (
            Run(
                "GoAccess",
                "goaccess @access-500k.log --log-format=COMBINED --no-progress -o html",
                "grep -oP '\"valid_requests\": *\\K\\d+'",
                once=True,
            ),
        ),
    ),
]

UNION, MERGED, HITS = "seamline ranges union", "seamline merge @logs-100mb", "seamline traffic @access-5m.log"
FORMS = [
    *beside_own(
        Run("text to text", f"{UNION} @ranges-2m.txt"),
        Run("union of 2 M from CSV", f"{UNION} @ranges-2m.csv"),
        Run("union of 2 M from Parquet", f"{UNION} @ranges-2m.parquet"),
        Run("union of 2 M to JSON lines", f"{UNION} @ranges-2m.txt --format jsonl", None),
        Run("union of 2 M to Parquet", f"{UNION} @ranges-2m.txt --to $SCRATCH/out.parquet", None),
        Run("union of 2 M to nft", f"{UNION} @ranges-2m.txt --format nft", None),
        python(
            "union of 2 M in Python, Polars in and out",
            "import polars; seamline.union(polars.read_parquet(sys.argv[1]))",
            "@ranges-2m.parquet",
        ),
    ),
    *beside_own(
        Run("files to text", MERGED),
        Run("merge from a pipe", "cat @logs-100mb/* | seamline merge"),
        Run("merge with --source", f"{MERGED} --source", None),
        Run("merge to JSON lines", f"{MERGED} --format jsonl", None),
        Run("merge to Parquet", f"{MERGED} --to $SCRATCH/out.parquet", None),
        python("merge in Python", "seamline.merge(sys.argv[1])", "@logs-100mb"),
    ),
    *beside_own(
        reports("reports as CSV", "@access-5m.log"),
        Run("traffic as text, with alerts", f"{HITS} {ALERTS}", None),
        Run(
            "traffic alerts, four rules",
            f"{HITS} {ALERTS} --error-share 5% --floor 9 --per client=50 --table alerts",
            None,
        ),
        Run("traffic to HTML with --networks", f"{HITS} {ALERTS} --networks {NETWORKS} --format html", None),
        python("traffic in Python", "seamline.traffic(sys.argv[1]).reports", "@access-5m.log"),
    ),
]

MONTH = "@access-30-days.log"
FORMS += beside_own(
    reports("reports as CSV", MONTH),
    Run("a quiet month as text", f"seamline traffic {MONTH}", None),
    Run("a quiet month as HTML", f"seamline traffic {MONTH} --format html", None),
)

SMALL = [
    Case(
        ranges("union, 5,000 lines", "union @ranges-5k.txt"),
        (IMPORTS,),
        iprange("--print-ranges @ranges-5k.txt"),
    ),
    Case(Run("merge, 5,000 lines", "seamline merge @logs-5k"), (IMPORTS,), sort_merge("@logs-5k")),
    Case(
        reports("traffic reports, 5,000 lines", "@access-5k.log"),
        (IMPORTS,),
        table_peers("reports @access-5k.log", REPORT_ROWS)[0],
    ),
    Case(Run("traffic as text, 5,000 lines", "seamline traffic @access-5k.log", None), (IMPORTS,)),
    Case(Run("--help", "seamline --help", None), (IMPORTS,)),
    set_case("union, 5,000 lines, beside its peer", "union @ranges-5k.txt", "@ranges-5k.txt"),
    merge_case("merge, 5,000 lines, beside its peer", "@logs-5k"),
    reports_case("traffic, 5,000 lines, beside its peers", "@access-5k.log"),
    cold("union", "seamline ranges union @ranges-5k.txt"),
    cold("merge", "seamline merge @logs-5k"),
    cold("traffic", "seamline traffic @access-5k.log"),
]

SCALING = [
    *scaling("union", "seamline ranges union {}", "@ranges-1m.txt", "@ranges-10m.txt"),
    *scaling("merge", "seamline merge {}", "@logs-100mb", "@logs-1gb"),
    *scaling("traffic", "seamline traffic {} --table reports", "@access-500k.log", "@access-5m.log"),
]

GROUPS = {
    "headline": HEADLINE,
    "ranges": RANGES,
    "merge": MERGE,
    "traffic": TRAFFIC,
    "forms": FORMS,
    "small": SMALL,
    "scaling": SCALING,
}
