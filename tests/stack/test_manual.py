"""The manual's samples that need a deployment, run as they are printed.

A reader follows the tutorial and the README on an emulator of their own, in a copy of the project.
The other pages then run on the stack that this leaves.
"""

import csv
import io
import json
import os
import re
import signal
import subprocess
import tomllib
import zipfile

import pytest

from tests.stack import playground
from tests.stack.cloud import copy_of_the_project, ministack
from tests.stack.conftest import KEYS, keys_used
from tests.standins.runtime import LAYER, PYTHON
from tests.standins.server import http
from tests.support import EVENT, ROOT, samples

BODY = json.dumps({"query": "class", "count": 2})


class Terminal:
    """One shell session, in which each sample sees the variables that earlier ones exported."""

    def __init__(self, cloud, providers, folder):
        self.cloud, self.folder = cloud, folder
        self.environment = cloud.environment | playground.variables(cloud, providers)

    def sh(self, script, **variables):
        exported = self.folder / "exported"
        done = subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", f"{script}\nenv -0 > {exported}"],
            cwd=self.folder,
            env=self.environment | variables,
            input=playground.KEY,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        pairs = (entry.split("=", 1) for entry in exported.read_text().split("\0") if entry)
        self.environment = {name: value for name, value in pairs if name not in variables} | {
            name: value for name, value in self.environment.items() if name in variables
        }
        return done.stdout

    def python(self, program, **variables):
        (self.folder / "sample.py").write_text(program)
        return self.sh("python sample.py", **variables)


@pytest.fixture(scope="module")
def terminal(tmp_path_factory):
    with (
        ministack(tmp_path_factory.mktemp("emulator")) as cloud,
        playground.stand_ins() as providers,
    ):
        yield Terminal(cloud, providers, copy_of_the_project(tmp_path_factory.mktemp("clone")))


def test_make_emulator_starts_in_a_fresh_clone(tmp_path):
    clone = copy_of_the_project(tmp_path)
    command = ["make", "--silent", "emulator"]
    options = {"cwd": clone, "stdout": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen(command, **options) as make:
        try:
            assert make.stdout.readline().startswith("The emulator is running.")
        finally:
            os.killpg(make.pid, signal.SIGTERM)
    assert "export AWS_ENDPOINT_URL=http://127.0.0.1:" in (clone / "build/emulator.sh").read_text()


@pytest.fixture(scope="module")
def tutorial(terminal):
    """What each step of the tutorial printed."""
    install, search, deploy, *sign_up, curl, bill = samples("docs/tutorial.md", "sh")
    tavily, agent = samples("docs/tutorial.md", "python")
    printed = {"search": terminal.sh(install + search), "deploy": terminal.sh(deploy)}
    terminal.sh("pip install tavily-python")
    outputs = terminal.cloud.outputs("websearch")
    terminal.environment |= {
        "API_URL": outputs["ApiUrl"],
        "SEARCH_FUNCTION": outputs["SearchFunction"],
        "STATE_MACHINE_ARN": outputs["StateMachineArn"],
    }
    return printed | {
        "sign up": terminal.sh("".join(sign_up)),
        "curl": terminal.sh(curl),
        "tavily": terminal.python(tavily),
        "agent": terminal.python(agent),
        "bill": terminal.sh(bill),
    }


@pytest.fixture(scope="module")
def readme(terminal, tutorial):
    """What the README's deploy and first search printed."""
    printed = terminal.sh(samples("README.md", "sh")[0])
    printed += terminal.python(samples("README.md", "python")[0])
    terminal.sh("export WEBSEARCH_TOKEN=$(websearch tenant token create acme)")
    return printed


def test_the_tutorial(tutorial):
    assert " 2. " in tutorial["search"]
    assert "TokenApiUrl" in tutorial["deploy"]
    assert "ok: brave answered for oscorp" in tutorial["sign up"]
    assert "ok: aws:shared answered for wayne" in tutorial["sign up"]
    assert json.loads(tutorial["curl"])["count"] == 2
    assert tutorial["tavily"].startswith("https://")
    assert json.loads(tutorial["agent"].splitlines()[1])["results"][0]["passages"]
    bill = csv.DictReader(tutorial["bill"].splitlines()[:3])
    assert {row["tenant"]: (row["payer"], row["searches"]) for row in bill} == {
        "oscorp": ("tenant", "1"),
        "wayne": ("operator", "4"),
    }


def test_the_readme_starts_with_a_search(terminal, readme):
    assert readme.splitlines()[-1].count("https://") == 3
    assert "10. " in terminal.sh(samples("README.md", "sh")[1].splitlines()[1])


def test_calling_it_from_python(terminal, readme):
    synchronous, asynchronous, _ = samples("docs/calling.md", "python")
    assert terminal.python(synchronous).count("https://") == 3
    assert terminal.python(asynchronous).split() == ["10", "10"]
    (commands,) = samples("docs/calling.md", "sh")
    for command in commands.splitlines():
        assert "https://" in terminal.sh(command, WEBSEARCH_TOKEN="")
    event = json.loads(samples("docs/reference.md", "json")[0])
    assert terminal.cloud.invoke(terminal.environment["SEARCH_FUNCTION"], **event)["count"] == 3


def test_calling_it_over_http(terminal, readme, second, issuer, provider):
    with_token, policy, with_iam, with_jwt = samples("docs/http-api.md", "sh")
    assert json.loads(terminal.sh(with_token))["count"] == 3
    credentials = terminal.cloud.user("acme", terminal.sh(policy)).get_credentials()
    user = {
        "AWS_ACCESS_KEY_ID": credentials.access_key,
        "AWS_SECRET_ACCESS_KEY": credentials.secret_key,
    }
    assert json.loads(terminal.sh(with_iam, **user))["count"] == 3
    jwt = {"JWT_API_URL": second.ApiUrl, "JWT": issuer.token(tenant="acme")}
    assert json.loads(terminal.sh(with_jwt, **jwt))["count"] == 3


def test_managing_tenants(terminal, readme):
    (terminal.folder / "tenants.csv").write_text(samples("docs/tenants.md", "csv")[0])
    commands = "".join(samples("docs/tenants.md", "sh")).splitlines()  # Each may read the key.
    printed = "".join(map(terminal.sh, commands))
    assert re.search(r"monthly_budget +2000 +1 in", printed)
    assert re.search(r"globex +[-0-9]+ +1 +enabled +0.0050", printed)
    assert "staging server" in printed
    assert '"cus_4Qx7",,' in terminal.sh(samples("docs/runbook.md", "sh")[-1])
    assert terminal.python(samples("docs/tenants.md", "python")[0]) == "0\n"
    listed = json.loads(terminal.sh("websearch tenant list --format json"))
    assert [row["tenant"] for row in listed] == ["007", "acme", "hooli", "umbrella"]


def test_the_doctor_passes_the_tutorials_stack(terminal, readme):
    assert "is backed up" in terminal.sh("websearch doctor")


def test_every_provider_that_takes_a_key_can_be_tried(terminal, readme):
    terminal.sh("websearch tenant create trier --providers tavily exa serper perplexity")
    for name in ("tavily", "exa", "serper", "perplexity"):
        terminal.sh(f"websearch tenant set-key trier --provider {name}")
        assert name in terminal.sh(f"websearch tenant check trier --provider {name}")
    found = json.loads(terminal.sh("websearch search lambda --provider exa --json"))
    assert "lambda" in terminal.sh(f"websearch read {found['results'][0]['url']}").lower()
    terminal.sh("websearch tenant remove trier --yes")


def test_a_company_on_bedrock(terminal, readme):
    stack, team, budgets = samples("docs/bedrock.md", "sh")
    terminal.sh(stack.replace('PARAMETERS="', 'PARAMETERS="$STAND_IN '))
    token = re.search(r"wst_\w+", terminal.sh(team))[0]
    url = terminal.cloud.outputs("websearch")["TokenApiUrl"]

    def filled(sample):
        return re.sub(
            r"\$\{WEBSEARCH_TOKEN\}|YOUR_TOKEN", token, sample.replace("TOKEN_API_URL", url)
        )

    def post(url, headers, body):
        headers = headers | {"Content-Type": "application/json"}
        return terminal.cloud.request("POST", url, json.dumps(body), headers=headers).json()

    code, desktop = (json.loads(filled(each)) for each in samples("docs/bedrock.md", "json"))
    code = code["mcpServers"]["websearch"]
    codex = tomllib.loads(filled(samples("docs/bedrock.md", "toml")[0]))["mcp_servers"]["websearch"]
    bearer = filled(f"Bearer ${{{codex['bearer_token_env_var']}}}")
    call = {"name": "web_search", "arguments": {"query": "lambda"}}
    message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
    for mcp in ((code["url"], code["headers"]), (codex["url"], {"Authorization": bearer})):
        assert post(*mcp, message)["result"]["structuredContent"]["results"]
    assert post(desktop["customUrl"], desktop["headers"], {"q": "lambda"})["results"]
    assert re.search(r"u-1042 +3\n", terminal.sh(budgets))
    terminal.sh("websearch tenant remove payments --yes")


def test_running_a_list_of_queries(terminal, readme):
    (program,) = samples("docs/step-functions.md", "python")
    assert terminal.python(program, AWS_DISABLE_HOST_PREFIX_INJECTION="true").split() == ["5", "5"]


def test_deploying_a_second_stack(terminal, readme):
    """This stack keeps the default endpoint, so it is given no key and is never invoked."""
    terminal.sh(samples("docs/deploy.md", "sh")[0], AWS_DEFAULT_REGION="")
    status = terminal.sh("websearch tenant enable acme --new --stack-name staging")
    assert re.search(r"monthly_budget +1000 \(default\) +0 in", status)


def test_the_rest_api_sample(cloud, deployed, provider):
    gateway, stacks = cloud.client("apigateway"), cloud.client("cloudformation")
    api = gateway.create_rest_api(name="existing")["id"]
    parent = gateway.get_resources(restApiId=api)["items"][0]["id"]
    for part in ("tenants", "{tenant}"):
        parent = gateway.create_resource(restApiId=api, parentId=parent, pathPart=part)["id"]
    given = {
        "RestApiId": api,
        "TenantResourceId": parent,
        "ApiFunctionArn": deployed.ApiFunctionArn,
    }
    stacks.create_stack(
        StackName="existing",
        TemplateBody=samples("docs/http-api.md", "yaml")[0],
        Parameters=[{"ParameterKey": k, "ParameterValue": v} for k, v in given.items()],
    )
    stacks.get_waiter("stack_create_complete").wait(StackName="existing", WaiterConfig={"Delay": 1})
    gateway.create_deployment(restApiId=api, stageName="prod")
    url = re.sub(r"//\w+", f"//{api}", deployed.ApiUrl) + "/prod/tenants/initech/search"
    assert cloud.http("POST", url, BODY, cloud.session)[1]["count"] == 2
    assert keys_used(provider) == [KEYS["initech"]]


def test_the_sample_machine_retries_by_class_name(cloud, deployed, provider, execute):
    """ministack's own Python runtime hides class names, so this copy runs under AWS's client."""
    functions, states = cloud.client("lambda"), cloud.client("stepfunctions")
    original = functions.get_function_configuration(FunctionName=deployed.SearchFunction)
    code = io.BytesIO()
    with zipfile.ZipFile(code, "w") as archive:
        archive.write(ROOT / "functions/search/app.py", "app.py")
        bootstrap = zipfile.ZipInfo("bootstrap")
        bootstrap.external_attr = 0o755 << 16
        archive.writestr(bootstrap, f'#!/bin/sh\nexec "{PYTHON}" -B -m awslambdaric app.handler\n')
    copy = functions.create_function(
        FunctionName="named-errors",
        Runtime="provided.al2023",
        Handler="bootstrap",
        Timeout=28,
        Role=original["Role"],
        Code={"ZipFile": code.getvalue()},
        Environment={
            "Variables": original["Environment"]["Variables"] | {"PYTHONPATH": str(LAYER)}
        },
    )["FunctionArn"]
    machine = states.create_state_machine(
        name="sample",
        type="EXPRESS",
        roleArn=cloud.role("sample", "states.amazonaws.com", "lambda:InvokeFunction", copy),
        definition=samples("docs/step-functions.md", "json")[0].replace(
            "${SearchFunctionArn}", copy
        ),
    )["stateMachineArn"]
    provider.script.append(http(429))
    state = json.loads(execute(machine, **EVENT)["output"])
    assert state["tenant"] == "acme"
    assert state["web"]["ok"] is True
    provider.always = http(401)
    assert execute(machine, **EVENT)["error"] == "ProviderAuth"
    assert len(provider.seen) == 3
