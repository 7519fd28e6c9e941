"""Refuses a deploy whose parameters would be ignored, or would stop every search.

`make deploy` runs this first, as `check_parameters.py STACK PARAMETERS`. SAM skips what it cannot
read, and CloudFormation reports success for a function that cannot start. This script only reads
from AWS. Allowed values and ranges are left to CloudFormation, which checks them before it acts.
"""

import json
import re
import sys
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import boto3
import yaml
from botocore.exceptions import BotoCoreError, ClientError

from websearch import Settings, SettingsError
from websearch._aws import calls
from websearch._contract import hosts
from websearch._contract.hints import near_miss
from websearch.providers import (
    BUILT_IN,
    check_may_be_usual,
    load_provider,
    open_provider,
    usual_providers,
)

TEMPLATE = Path(__file__).parents[2] / "template.yaml"
ENVIRONMENT_BYTES = 4096  # Lambda's limit, which it measures on the variables as compact JSON
GENERATED_SUFFIX = "X" * 13  # the longest that CloudFormation adds to a name that it makes up

# One Name=value, in the forms that SAM reads whole.
PAIR = re.compile(r""" *(?P<name>\w+)=(?:"([^"\\]*)"|'([^'\\]*)'|([^\s"'\\]+))(?: +|\Z)""")


class KeptTable(NamedTuple):
    """A table that outlives its stack, and the parameter by which a new stack takes it over."""

    resource: str
    parameter: str
    keys: list[str]
    contents: str


KEPT_TABLES = (
    KeptTable("LimitsTable", "ExistingTable", ["pk"], "its tenants' limits and usage"),
    KeptTable(
        "RecordsTable", "ExistingRecordsTable", ["pk", "sk"], "its history and users' counts"
    ),
)


class Refusal(Exception):
    """The deploy must not go ahead. The message says what to change."""


def check(stack: str, text: str) -> None:
    """Raise `Refusal` unless the stack would work with these parameters and its present ones."""
    # This loader ignores tags, so `!Ref Timeout` is read as the text `Timeout`.
    template = yaml.load(TEMPLATE.read_bytes(), yaml.BaseLoader)  # noqa: S506 - it builds only text
    defaults = {name: spec["Default"] for name, spec in template["Parameters"].items()}
    given = parse(text)
    check_names(given, list(defaults))

    client = partial(calls.client, session=boto3.Session(), attempts=3, seconds=10)
    deployed = deployed_parameters(client("cloudformation"), stack)
    parameters = defaults | deployed | given
    sources = template["Globals"]["Function"]["Environment"]["Variables"]
    variables = environment(stack, parameters, sources)
    check_size(variables)
    check_lists(parameters)
    try:
        check_provider(Settings.load(variables))
    except SettingsError as error:
        raise Refusal(in_parameters(str(error), sources)) from None

    for kept in KEPT_TABLES:
        if parameters[kept.parameter]:
            check_table(client("dynamodb"), kept, parameters[kept.parameter])
        elif not deployed and kept.parameter not in given:
            check_no_table_was_left(client("dynamodb"), kept, stack)


def parse(text: str) -> dict[str, str]:
    """The parameters in `Name=value Name="another value"`."""
    given = {}
    while text.strip(" "):
        pair = PAIR.match(text)
        if not pair or pair["name"] == "ParameterKey":
            raise Refusal(
                f"PARAMETERS cannot be read from {text[:40]!r} on. Write Name=value, with a space "
                'between parameters and none within a list. Name="" clears a parameter.'
            )
        if pair["name"] in given:
            raise Refusal(f"{pair['name']} is given twice.")
        given[pair["name"]] = pair[2] or pair[3] or pair[4] or ""
        text = text[pair.end() :]
    return given


def check_names(given: dict[str, str], known: list[str]) -> None:
    """Refuse a parameter that the template does not have, and offer the one that was meant."""
    for name in given:
        if name in known:
            continue
        if near := near_miss(name, known, cutoff=0.75):
            raise Refusal(f"There is no parameter {name}. Did you mean {near}?")
        raise Refusal(f"There is no parameter {name}. The parameters are {', '.join(known)}.")


def deployed_parameters(cloudformation: Any, stack: str) -> dict[str, str]:
    """The values that an update keeps unless it is given others. A new stack has none."""
    try:
        (found,) = cloudformation.describe_stacks(StackName=stack)["Stacks"]
    except ClientError as error:
        if "does not exist" in str(error):
            return {}
        raise
    if found["StackStatus"] == "REVIEW_IN_PROGRESS":  # its first change set was never carried out
        return {}
    return {p["ParameterKey"]: p["ParameterValue"] for p in found.get("Parameters", ())}


def environment(stack: str, parameters: dict[str, str], sources: dict[str, Any]) -> dict[str, str]:
    """The variables that the functions will get, with stand-ins for the names that AWS makes up."""
    copied = {
        variable: parameters.get(source, source)
        for variable, source in sources.items()
        if isinstance(source, str)
    }
    table, records = (
        parameters[kept.parameter] or f"{stack}-{kept.resource}-{GENERATED_SUFFIX}"
        for kept in KEPT_TABLES
    )
    computed = {
        "POWERTOOLS_SERVICE_NAME": stack,
        "WEBSEARCH_SECRET_PREFIX": parameters["SecretPrefix"] or stack,
        "WEBSEARCH_LIMITS_TABLE": table if parameters["TenantLimits"] == "true" else "",
        "WEBSEARCH_RECORDS_TABLE": records,
    }
    if parameters["SnapStart"] == "true":
        computed["REVISION"] = (
            f"arn:aws-us-gov:lambda:ap-southeast-1:111122223333:layer:{stack}-revision:9999"
        )
    return copied | computed


def check_size(variables: dict[str, str]) -> None:
    """Refuse settings that Lambda would refuse only after the update had begun."""
    size = len(json.dumps(variables, separators=(",", ":"), ensure_ascii=False).encode())
    if size > ENVIRONMENT_BYTES:
        raise Refusal(
            f"The settings take {size} bytes, and Lambda holds {ENVIRONMENT_BYTES}. Shorten "
            "DeniedDomains or AllowedOrigins. `websearch tenant restrict` takes longer lists of "
            "domains, for one tenant at a time."
        )


def check_lists(parameters: dict[str, str]) -> None:
    """Refuse entries that a function would start with, but that would never match."""
    for entry in entries(parameters["DeniedDomains"]):
        try:
            hosts.domain(entry)
        except ValueError:
            raise Refusal(
                f"DeniedDomains: {entry!r} is not a domain. Write a whole name such as "
                "example.com, or a suffix such as .zip."
            ) from None
    for entry in entries(parameters["AllowedOrigins"]):
        try:
            origin = hosts.origin(entry)
        except ValueError:
            raise Refusal(
                f"AllowedOrigins: {entry!r} is not an origin such as https://app.example.com."
            ) from None
        if origin != entry:  # API Gateway compares origins as text
            raise Refusal(f"AllowedOrigins: write {entry!r} as browsers send it, {origin}")


def entries(text: str) -> list[str]:
    """The entries of a comma-separated parameter."""
    return [entry.strip() for entry in text.split(",") if entry.strip()]


def check_provider(settings: Settings) -> None:
    """Refuse a provider or a price that would stop the start, or an address that is ruled out."""
    module, _, factory = settings.provider.partition(":")
    if not factory:
        check_may_be_usual(load_provider(settings.provider, settings))
    # One's own provider is not run here, since it may need packages that only the layer has.
    if factory.lower() in ("", "shared"):
        for provider in usual_providers(settings):
            check_endpoint(provider.endpoint, settings)
    elif module.startswith("websearch.") and not exists(module):
        raise Refusal(f"Provider: there is no module {module} under layers/websearch.")
    for name in BUILT_IN:  # A tenant may use a provider that is not the stack's.
        if url := getattr(settings, f"{name}_url"):
            check_endpoint(url, settings)
    if settings.aws_search_region:
        check_endpoint(open_provider("aws", settings).endpoint, settings)
        if not settings.limits_table:
            raise Refusal("AwsSearchRegion needs TenantLimits=true, which holds aws to its budget.")


def check_endpoint(endpoint: str, settings: Settings) -> None:
    """Refuse an address that the functions would not connect to."""
    if endpoint.lower().startswith("http:") and not settings.allowed_networks:
        raise Refusal(
            f"{endpoint} is plain http. Use https, or put its network in AllowedNetworks."
        )
    if hosts.within(hosts.host_of(endpoint) or "", settings.denied_domains):
        raise Refusal(f"DeniedDomains covers the provider's own address, {endpoint}")


def exists(module: str) -> bool:
    """Whether a module can be found, without running it."""
    try:
        return find_spec(module) is not None
    except ModuleNotFoundError:  # its package is missing too
        return False


def in_parameters(message: str, sources: dict[str, Any]) -> str:
    """Reword a message about variables for someone who sets parameters."""
    names = sources | {"WEBSEARCH_LIMITS_TABLE": "TenantLimits=true"}
    for variable, name in names.items():
        if isinstance(name, str):
            message = message.replace(variable, name)
    return message


def check_table(dynamodb: Any, kept: KeptTable, name: str) -> None:
    """Refuse to take over a table that is missing, or is not one of ours."""
    try:
        table = dynamodb.describe_table(TableName=name)["Table"]
    except dynamodb.exceptions.ResourceNotFoundException:
        region = dynamodb.meta.region_name
        raise Refusal(f"{kept.parameter}: there is no table {name} in {region}.") from None
    if [key["AttributeName"] for key in table["KeySchema"]] != kept.keys:
        raise Refusal(
            f"{kept.parameter}: {name} is not a websearch table, or not the {kept.resource}, "
            f"whose key is {' and '.join(kept.keys)}."
        )


def check_no_table_was_left(dynamodb: Any, kept: KeptTable, stack: str) -> None:
    """Refuse to forget a table of a deleted stack of the same name.

    Its keys outlive it too. With those and an empty table, disabled tenants could search again.
    """
    for name in dynamodb.get_paginator("list_tables").paginate().search("TableNames"):
        if (
            name.startswith(f"{stack}-{kept.resource}-")
            and dynamodb.scan(TableName=name, Limit=1)["Count"]
        ):
            raise Refusal(
                f"An earlier stack named {stack} left {kept.contents} in a table. Add "
                f"{kept.parameter}={name} to go on with them, "
                f'or {kept.parameter}="" to start afresh.'
            )


if __name__ == "__main__":
    try:
        check(stack=sys.argv[1], text=sys.argv[2])
    except (Refusal, BotoCoreError, ClientError) as error:
        sys.exit(f"Nothing was deployed. {error}")
