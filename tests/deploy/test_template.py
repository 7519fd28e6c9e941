"""Rules of the template that an emulator cannot show, or that a later edit could break."""

import json
import re

import pytest
from cfnlint.decode import cfn_yaml

from tests.standins.events import http_api
from tests.support import ROOT
from websearch import Settings, __version__
from websearch._function.authorizer import BARE_TOKEN_ROUTE
from websearch.providers.aws import ACTION, REGIONS

TEMPLATE = cfn_yaml.load(str(ROOT / "template.yaml"))
PARAMETERS, RESOURCES = TEMPLATE["Parameters"], TEMPLATE["Resources"]
FUNCTION = TEMPLATE["Globals"]["Function"]
ROUTES = {
    resource["Properties"]["RouteKey"]: resource
    for resource in RESOURCES.values()
    if resource["Type"] == "AWS::ApiGatewayV2::Route"
}


def test_every_setting_but_the_local_one_reaches_the_functions():
    settings = {f"WEBSEARCH_{name.upper()}" for name in Settings.model_fields}
    variables = {name for name in FUNCTION["Environment"]["Variables"] if "WEBSEARCH_" in name}
    assert variables == settings - {"WEBSEARCH_ENV_FALLBACK"}


def test_a_change_to_any_parameter_publishes_a_version():
    record = json.dumps(RESOURCES["ParameterRecord"])
    assert set(PARAMETERS) - set(re.findall(r'(?:\$\{|"Ref": ")(\w+)', record)) == set()


def test_the_stack_says_which_release_it_is():
    assert TEMPLATE["Outputs"]["Version"]["Value"] == __version__


@pytest.mark.parametrize("role", ["FunctionRole", "AuthorizerRole"])
@pytest.mark.parametrize("setting", ["TenantLimits", "HasLimits", "KmsKey"])
def test_no_right_goes_while_a_function_may_still_need_it(role, setting):
    """An update changes a role before its functions, and moves no secret."""
    assert setting not in json.dumps(RESOURCES[role])


def test_the_role_may_use_awss_search_only_in_a_region_that_was_chosen():
    (policy,) = RESOURCES["FunctionRole"]["Properties"]["Policies"]
    (right,) = (each for each in policy["PolicyDocument"]["Statement"] if ACTION in str(each))
    condition, allowed, _ = right["Fn::If"]
    assert condition == "HasAwsSearch"
    assert ":${AwsSearchRegion}:aws:tool/web-search.v1" in allowed["Resource"]["Fn::Sub"]
    assert PARAMETERS["AwsSearchRegion"]["Default"] == ""
    assert PARAMETERS["AwsSearchRegion"]["AllowedValues"] == ["", *REGIONS]


def test_the_functions_decrypt_only_the_secrets_that_they_may_read():
    (policy,) = RESOURCES["FunctionRole"]["Properties"]["Policies"]
    rights = {str(each.get("Action")): each for each in policy["PolicyDocument"]["Statement"]}
    condition = rights["kms:Decrypt"]["Condition"]
    readable = rights["secretsmanager:GetSecretValue"]["Resource"]
    assert condition["StringLike"] == {"kms:EncryptionContext:SecretARN": readable}
    assert "secretsmanager." in condition["StringEquals"]["kms:ViaService"]["Fn::Sub"]


def test_logs_are_in_the_format_that_the_crash_filter_reads():
    assert FUNCTION["LoggingConfig"]["LogFormat"] == "Text"


def test_only_preflights_and_sign_in_documents_need_no_credentials():
    for key, route in ROUTES.items():
        is_open = route["Properties"]["AuthorizationType"] == "NONE"
        assert is_open == key.startswith(("OPTIONS ", "GET /.well-known/")), key


def test_each_route_that_takes_any_method_has_a_preflight():
    for key in ROUTES:
        assert key.replace("ANY ", "OPTIONS ") in ROUTES


def test_a_route_that_leaves_jwts_clears_its_authorizer():
    """CloudFormation keeps an id that is merely left out, though the emulator does not."""
    for route in ROUTES.values():
        if route["Properties"]["AuthorizationType"] == {"Fn::If": ["HasJwt", "JWT", "AWS_IAM"]}:
            assert route["Properties"]["AuthorizerId"]["Fn::If"][2] == ""


def test_the_gateway_sends_the_same_cors_headers_as_the_function(start):
    """On AWS the gateway's headers replace the function's. The emulator ignores this setting."""
    origin = "https://app.example.com"
    event = http_api("OPTIONS") | {"headers": {"origin": origin}}
    sent = start("api", allowed_origins=origin)(event)["headers"]
    cors = RESOURCES["Api"]["Properties"]["CorsConfiguration"]["Fn::If"][1]
    assert ", ".join(cors["AllowMethods"]) == sent["Access-Control-Allow-Methods"]
    assert ", ".join(cors["AllowHeaders"]) == sent["Access-Control-Allow-Headers"]
    assert ", ".join(cors["ExposeHeaders"]) == sent["Access-Control-Expose-Headers"]


def test_a_revoked_token_stops_working_within_a_minute():
    for name in ("TokenAuthorizer", "BraveTokenAuthorizer"):
        assert RESOURCES[name]["Properties"]["AuthorizerResultTtlInSeconds"] == 30


def test_each_token_route_has_its_own_authorizer_which_reads_one_header():
    """The function tells the two headers apart by the route."""
    sources = {
        key: RESOURCES[route["Properties"]["AuthorizerId"]["Ref"]]["Properties"]["IdentitySource"]
        for key, route in ROUTES.items()
        if route["Properties"]["AuthorizationType"] == "CUSTOM"
    }
    assert sources == {
        "ANY /token/{proxy+}": ["$request.header.Authorization"],
        BARE_TOKEN_ROUTE: ["$request.header.X-Subscription-Token"],
    }


def test_the_dashboard_is_json_and_shows_suspicious_results():
    widgets = json.loads(RESOURCES["Dashboard"]["Properties"]["DashboardBody"]["Fn::Sub"])[
        "widgets"
    ]
    metrics = [metric for widget in widgets for metric in widget["properties"]["metrics"]]
    assert ["websearch", "Suspicious", "service", "${AWS::StackName}"] in metrics


@pytest.mark.parametrize(
    ("name", "value", "allowed"),
    [
        ("BraveUrl", "https://proxy.example.com:8443/res/v1/", True),
        ("BraveUrl", "proxy.example.com", False),
        ("SearxngUrl", "http://[fd00::1]:8080", True),
        ("SearxngUrl", "https://user:password@searx.example.com", False),
        ("SearxngUrl", "https://searx.example.com/search?q=", False),
        ("JwtIssuer", "https://example.eu.auth0.com/", True),
        ("JwtIssuer", "htps://example.eu.auth0.com/", False),
        ("AllowedNetworks", "10.0.0.0/16, fd00::/8,127.0.0.1", True),
        ("AllowedNetworks", "10.0.0.0/16;10.1.0.0/16", False),
        ("DeniedDomains", "https://Example.com/, *.example.org,.zip,bücher.de", True),
        ("DeniedDomains", "example.com;example.org", False),
        ("AllowedOrigins", "https://app.example.com,http://localhost:3000", True),
        ("AllowedOrigins", "*", False),
        ("AllowedOrigins", "https://app.example.com/", False),
        ("ExistingTable", "arn:aws:dynamodb:us-east-1:111122223333:table/limits", False),
    ],
)
def test_patterns_catch_slips_and_pass_what_the_functions_accept(name, value, allowed):
    assert bool(re.fullmatch(PARAMETERS[name]["AllowedPattern"], value)) == allowed
