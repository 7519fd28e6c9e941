"""`make bench-tenants`: how long the command takes for many tenants. Linux only."""

import csv
import json
import secrets
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from tests.benchmarks.rig import show
from tests.stack.cloud import ministack
from tests.standins.aws import create_records_table, create_table
from tests.standins.usage import counted, store, users
from tests.support import ROOT
from websearch._store import profiles
from websearch._store.profiles import Profile
from websearch.admin import Restrictions

IMPORTED = 1000
SAMPLED = 20  # One set-key for each of the 1,000 would take ten minutes.
EXPORTED = (2000, 10_000)
LISTED = 10_000
USERS = (10_000, 100_000)
DAYS = 31
MONTHS = [f"2026-{month:02}" for month in range(1, 13)]
COSTS = ("Seconds", "CPU seconds", "Peak, MiB")

# The command, and then its CPU time and peak memory. wait4's peak would include this process's.
COMMAND = """
import re, sys, time
from websearch.cli import main
code = main()
peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(time.process_time(), peak, file=sys.stderr)
sys.exit(code)
"""


class Ran(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mib: float
    printed: str


def main():
    with tempfile.TemporaryDirectory() as folder, ministack(Path(folder)) as cloud:
        measure_import(cloud)
        measure_export(cloud)
        measure_list(cloud)
        measure_users(cloud)
        measure_settings(cloud)


def measure_import(cloud):
    deploy(cloud, "import")
    singly = [
        run(cloud, "import", "set-key", f"single{number}", stdin=new_key()).seconds
        for number in range(SAMPLED)
    ]
    lines = [f"t{number},{new_key()},2000,1" for number in range(IMPORTED)]
    sheet = "\n".join(["tenant,key,monthly_budget,rate_per_second", *lines])
    first, again = (run(cloud, "import", "import", "-", stdin=sheet).seconds for _ in range(2))

    listed = json.loads(run(cloud, "import", "list", "--format", "json").printed)
    assert sum(row["monthly_budget"] == 2000 and bool(row["keys"]) for row in listed) == IMPORTED
    estimate = statistics.median(singly) * IMPORTED
    rows = [
        [f"one set-key each (the median of {SAMPLED}, scaled)", estimate, 1.0],
        ["import, with two limits each", first, estimate / first],
        ["the same import again", again, estimate / again],
    ]
    show(f"Storing {IMPORTED} tenants", ["", "Seconds", "Times as fast"], rows)


def measure_export(cloud):
    rows = []
    for tenants in EXPORTED:
        stack = f"export{tenants}"
        deploy(cloud, stack)
        fill(cloud, stack, tenants)
        for options in ("--format csv", "--format csv --by day", "--format html"):
            ran = run(cloud, stack, "usage", "--month", MONTHS[-1], *options.split())
            searches = DAYS * sum(range(1, tenants + 1))
            if "html" in options:
                assert f"{searches:,}" in ran.printed
            else:
                lines = csv.DictReader(ran.printed.splitlines())
                assert sum(int(line["searches"]) for line in lines if line["cost"]) == searches
            rows.append([options, tenants, ran.seconds, ran.cpu_seconds, ran.peak_mib])
    show("Exporting a month's bill", ["", "Tenants", *COSTS], rows)


def measure_list(cloud):
    deploy(cloud, "listed")
    fill(cloud, "listed", LISTED, with_days=MONTHS)
    ran = run(cloud, "listed", "list", "--format", "csv")
    assert len(ran.printed.splitlines()) == 1 + LISTED
    rows = [[LISTED, ran.seconds, ran.cpu_seconds, ran.peak_mib]]
    show("Listing tenants with a year of days", ["Tenants", *COSTS], rows)


def measure_users(cloud):
    rows, dynamodb = [], cloud.client("dynamodb")
    deploy(cloud, "users")
    for count in USERS:
        tenant, month = f"has{count}", MONTHS[-1]
        names = (f"user-{number}@example.com" for number in range(count))
        store(dynamodb, users(tenant, dict.fromkeys(names, 3), month), "users-records")
        store(dynamodb, counted(tenant, earlier=3 * count + 7, month=month), "users")
        for form in ("csv", "table"):
            options = ["--month", month, "--by", "user", "--format", form]
            ran = run(cloud, "users", "usage", tenant, *options)
            _, *lines, rest = ran.printed.replace(",", " ").splitlines()
            assert (len(lines), rest.split()[-1]) == (count, "7")
            rows.append([form, count, ran.seconds, ran.cpu_seconds, ran.peak_mib])
    show("Listing one tenant's users", ["", "Users", *COSTS], rows)


def measure_settings(cloud, tenants=EXPORTED[-1]):
    """Each tenant has a year of counts, a plan, and restrictions of its own."""
    deploy(cloud, "settings")
    fill(cloud, "settings", tenants)
    own = Profile(Restrictions(safesearch="strict", exclude_domains=("a.org", "b.org")), plan="pro")
    items = [profiles.to_item(profiles.item_key(f"t{n}"), own) for n in range(1, tenants + 1)]
    items.append(profiles.to_item(profiles.plan_key("pro"), Profile(limits={"monthly_budget": 9})))
    store(cloud.client("dynamodb"), items, "settings")

    exported = run(cloud, "settings", group="export")
    plans = [each["plan"] for each in json.loads(exported.printed)["tenants"].values()]
    assert plans == ["pro"] * tenants
    applied = run(cloud, "settings", "-", group="apply", stdin=exported.printed)
    assert applied.printed.endswith("Changes: 0.\n")
    rows = [["export", *exported[:3]], ["apply, with no difference", *applied[:3]]]
    show(f"The settings of {tenants} tenants", ["", *COSTS], rows)


def deploy(cloud, name):
    """A stack with only the outputs that the command reads, since no search is run."""
    table = create_table(cloud.client("dynamodb"), name)
    outputs = {"SearchFunction": "unused", "SecretPrefix": name, "LimitsTable": table}
    outputs["RecordsTable"] = create_records_table(cloud.client("dynamodb"), f"{name}-records")
    template = {
        "Resources": {"Placeholder": {"Type": "AWS::SQS::Queue"}},
        "Outputs": {key: {"Value": value} for key, value in outputs.items()},
    }
    stacks = cloud.client("cloudformation")
    stacks.create_stack(StackName=name, TemplateBody=json.dumps(template))
    stacks.get_waiter("stack_create_complete").wait(StackName=name, WaiterConfig={"Delay": 1})


def fill(cloud, table, tenants, with_days=MONTHS[-1:]):
    """Give each tenant a year of counts, and searches on every day of some months."""
    names = [f"{day + 1:02}:tenant:search:5:brave" for day in range(DAYS)]
    dynamodb = cloud.client("dynamodb")
    for number in range(1, tenants + 1):
        own, moved = {f"month:{month}": {"N": str(number)} for month in MONTHS}, []
        for month in with_days:
            split = DAYS - 4 if month == MONTHS[-1] else DAYS
            settled, recent = (
                dict.fromkeys(part, number) for part in (names[:split], names[split:])
            )
            its, days = counted(f"t{number}", settled, recent, month=month)
            own, moved = own | its, [*moved, days]
        store(dynamodb, [own, *moved], table)


def run(cloud, stack, *arguments, group="tenant", stdin=""):
    """Run a command, and return what it took and what it printed."""
    variables = {"PYTHONPATH": str(ROOT / "layers/websearch"), "WEBSEARCH_BRAVE_URL": cloud.url}
    started = time.monotonic()
    done = subprocess.run(
        [sys.executable, "-c", COMMAND, group, *arguments, "--stack-name", stack],
        env=cloud.environment | variables,
        input=stdin,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    cpu_seconds, peak_kib = map(float, done.stderr.split()[-2:])
    return Ran(time.monotonic() - started, cpu_seconds, peak_kib / 1024, done.stdout)


def new_key():
    return "BSA" + secrets.token_hex(14)


if __name__ == "__main__":
    main()
