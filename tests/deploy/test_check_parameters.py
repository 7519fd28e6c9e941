"""What `make deploy` refuses before it deploys anything."""

import json
import os
import subprocess
import sys

import boto3
import pytest
from botocore.exceptions import ResponseStreamingError

from check_parameters import Refusal, check, parse
from tests.standins.aws import create_table
from tests.standins.server import http
from tests.support import ROOT

pytestmark = pytest.mark.usefixtures("aws")


def deploy(stack, **parameters):
    """Make a stack that has these parameters."""
    template = {
        "Parameters": {name: {"Type": "String"} for name in parameters},
        "Resources": {"Topic": {"Type": "AWS::SNS::Topic"}},
    }
    boto3.client("cloudformation").create_stack(
        StackName=stack,
        TemplateBody=json.dumps(template),
        Parameters=[{"ParameterKey": k, "ParameterValue": v} for k, v in parameters.items()],
    )


def domains(characters):
    return ",".join(f"site{n:07}.com" for n in range(characters // 16))


@pytest.mark.parametrize(
    "text",
    [
        "",
        'JwtIssuer="" MonthlyBudget=1000',
        "Provider=searxng SearxngUrl=http://searx.internal:8080 AllowedNetworks=10.0.0.0/16",
        "DeniedDomains='Example.com, .zip, bücher.de'",
        "AllowedOrigins=https://app.example.com,http://localhost:3000",
        "Provider=perplexity SerperUrl=https://proxy.example.com/serper",
        "Provider=websearch.providers.brave:Brave",
        "TenantLimits=false RatePerMinute=5",
        "Prices=Brave=4,tavily:read=1.6,aws=7",
        "Provider=finder:Finder Prices=finder=3",
    ],
)
def test_good_parameters_pass(text):
    assert check("websearch", text) is None


def test_values_are_read_as_sam_reads_them():
    assert parse(""" A=1,2  B="x y" C='' D=a=b """) == {"A": "1,2", "B": "x y", "C": "", "D": "a=b"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("MontlyBudget=5", "no parameter MontlyBudget. Did you mean MonthlyBudget"),
        ("monthly_budget=5", "Did you mean MonthlyBudget"),
        ("Colour=red", "The parameters are Enabled, Provider"),
        ("DeniedDomains=a.com, b.com", "cannot be read from 'b.com' on"),
        ("JwtIssuer=", 'Name="" clears'),
        ("Timeout=3\nEnabled=false", "cannot be read"),
        ("ParameterKey=Timeout,ParameterValue=3", "Write Name=value"),
        ("Timeout=3 Timeout=4", "Timeout is given twice"),
        ("BraveUrl=htps://proxy.example.com", r"^BraveUrl: must be an http\(s\) URL"),
        ("Provider=searxng SearxngUrl=searx.example.com", "^SearxngUrl: must be"),
        ("Provider=searxng", "SearxngUrl"),
        ("Provider=searxng SearxngUrl=http://searx.internal", "put its network in AllowedNetworks"),
        ("ExaUrl=http://proxy.internal", "put its network in AllowedNetworks"),
        ("Provider=tavily DeniedDomains=tavily.com", "covers the provider's own address"),
        ("Prices=brave=5,tavly=6", "^Prices: no provider is named tavly"),
        ("Provider=brave:shared", "^Provider: only a tenant's or a plan's list"),
        ("Provider=bing", "^Provider: must be aws, brave, exa"),
        ("Provider=aws", "^Provider: must not be aws.* Put aws:shared in"),
        ("AwsSearchRegion=us-east-1 TenantLimits=false", "needs TenantLimits=true"),
        ("AwsSearchRegion=us-east-1 DeniedDomains=amazonaws.com", "covers the provider's own"),
        ("Provider=websearch.findr:Finder", "no module websearch.findr"),
        ("Provider=websearch.my.finder:Finder", "no module websearch.my.finder"),
        ("AllowedNetworks=10.0.0.1/16", "^AllowedNetworks: must be comma-separated CIDRs"),
        ("AllowedNetworks=10.0.0.0/33", "^AllowedNetworks"),
        ("DeniedDomains=example.com/path", "'example.com/path' is not a domain"),
        ("DeniedDomains=example,com", "'example' is not a domain"),
        ("DeniedDomains=brave.com", "covers the provider's own address"),
        ("DeniedDomains=[a.com", "^DeniedDomains"),
        ("AllowedOrigins=*", r"'\*' is not an origin"),
        ("AllowedOrigins=app.example.com", "is not an origin"),
        ("AllowedOrigins=https://App.example.com:443/", "send it, https://app.example.com$"),
        ("TenantLimits=false MonthlyBudget=5", "^MonthlyBudget: needs TenantLimits=true"),
        ("TenantLimits=false RatePerSecond=1", "^RatePerSecond: needs TenantLimits=true"),
        ("ExistingTable=mistyped", "no table mistyped in us-east-1"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(text, message):
    with pytest.raises(Refusal, match=message):
        check("websearch", text)


def test_an_update_is_checked_with_the_values_that_it_keeps():
    deploy("staging", MonthlyBudget="5")
    with pytest.raises(Refusal, match="MonthlyBudget"):
        check("staging", "TenantLimits=false")
    assert check("staging", "TenantLimits=false MonthlyBudget=0") is None


def test_domains_and_origins_share_the_room_that_the_template_promises():
    issuer = f"JwtIssuer=https://login.example.com/{'0' * 36}/v2.0 McpScopes={'s' * 200}"
    assert check("websearch", f"SnapStart=true {issuer} DeniedDomains={domains(2700)}") is None
    origins = ",".join(f"https://app{n}.example.com" for n in range(40))
    with pytest.raises(Refusal, match="Lambda holds 4096"):
        check("websearch", f"DeniedDomains={domains(2700)} AllowedOrigins={origins}")


def test_only_a_table_with_our_key_can_be_taken_over(dynamodb):
    dynamodb.create_table(
        TableName="orders",
        BillingMode="PAY_PER_REQUEST",
        AttributeDefinitions=[{"AttributeName": "id", "AttributeType": "S"}],
        KeySchema=[{"AttributeName": "id", "KeyType": "HASH"}],
    )
    assert check("websearch", "ExistingTable=limits") is None
    with pytest.raises(Refusal, match="not a websearch table"):
        check("websearch", "ExistingTable=orders")


def test_a_deleted_stacks_table_is_not_forgotten_by_accident(dynamodb):
    table = create_table(dynamodb, "websearch-LimitsTable-ABC")
    assert check("websearch", "") is None  # it is empty
    dynamodb.put_item(TableName=table, Item={"pk": {"S": "acme"}})
    with pytest.raises(Refusal, match=f"Add ExistingTable={table}"):
        check("websearch", "")
    assert check("websearch", 'ExistingTable=""') is None
    assert check("web", "") is None
    deploy("websearch", Enabled="true")
    assert check("websearch", "") is None


def test_a_refusal_is_one_line_and_a_failure():
    done = subprocess.run(
        [sys.executable, "layers/websearch/check_parameters.py", "websearch", "Timout=3"],
        cwd=ROOT,
        env=os.environ,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert done.stderr == (
        "Nothing was deployed. There is no parameter Timout. Did you mean Timeout?\n"
    )


def test_an_empty_reply_does_not_pass_for_an_account_without_tables(aws):
    aws.next_replies("ListTables", http(200))
    with pytest.raises(ResponseStreamingError):
        check("websearch", "")
