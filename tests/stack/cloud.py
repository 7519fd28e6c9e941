"""ministack on loopback, with IAM enforced, and the real template deployed into it."""

import json
import os
import shutil
import signal
import socket
import subprocess
import time
import uuid
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from types import SimpleNamespace

import boto3
import urllib3
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.config import Config

from tests.stack.sam import SAM, offline
from tests.support import ROOT


def copy_of_the_project(folder):
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listing, cwd=ROOT, text=True).splitlines():
        if (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(ROOT / name, folder / name)
    (folder / "build").mkdir()
    (folder / "build/envs").symlink_to(ROOT / "build/envs")
    return folder


@contextmanager
def ministack(folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    cloud = Cloud(folder, f"http://127.0.0.1:{port}")
    options = {
        "BIND_HOST": "127.0.0.1",
        "GATEWAY_PORT": str(port),
        "AUTH": "true",
        "LAMBDA_EXECUTOR": "local",
        "IOT_MTLS_ENABLED": "0",
        "SFTP_ENABLED": "0",
        "TMPDIR": str(folder),
    }
    with (folder / "ministack.log").open("w") as log:
        process = subprocess.Popen(
            [ROOT / "build/envs/ministack/bin/python", ROOT / "tests/stack/emulator.py"],
            env=cloud.environment | options,
            cwd=folder,
            stdout=log,
            stderr=log,
            start_new_session=True,  # so that its workers can be ended with it
        )
    try:
        for _ in range(300):
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            time.sleep(0.1)
        yield cloud
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


class Cloud:
    def __init__(self, folder, url):
        self.folder, self.url = folder, url
        self.environment = offline(folder, url)
        self.session = boto3.Session("test", "test", region_name="us-east-1")

    @cached_property
    def project(self):
        """Where commands run. It is a copy, so that emulators side by side share no build."""
        return copy_of_the_project(self.folder / "project")

    @property
    def built(self):
        """The folder that `sam build` last wrote."""
        return self.project / ".aws-sam/build"

    def client(self, service, session=None):
        # After its usual minute, boto3 would start a long execution a second time.
        config = Config(inject_host_prefix=False, read_timeout=310)
        return (session or self.session).client(service, endpoint_url=self.url, config=config)

    def run(self, *command, stdin="", **variables):
        done = subprocess.run(
            command,
            cwd=self.project,
            env=self.environment | variables,
            input=stdin,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def tenant(self, stack, *arguments, **options):
        """Run `websearch tenant` against a stack, and return what it printed."""
        return self.run("websearch", "tenant", *arguments, "--stack-name", stack, **options)

    def shell(self, sample, **options):
        """Run each command of a sample from the docs, and return what each one printed."""
        commands = sample.replace("\\\n", " ").splitlines()
        return [self.run("bash", "-c", command, **options) for command in commands]

    def deploy(self, name, template=None, **parameters):
        """Deploy what `sam build` last built, or another built template, and return its outputs."""
        template = template or self.built / "template.yaml"
        options = [
            "--resolve-s3",
            "--capabilities",
            "CAPABILITY_IAM",
            "--no-fail-on-empty-changeset",
        ]
        if parameters:
            options += ["--parameter-overrides", *(f'{k}="{v}"' for k, v in parameters.items())]
        self.run(SAM, "deploy", "--stack-name", name, "--template-file", template, *options)
        # CloudFormation waits until a version's snapshot is ready, and ministack does not.
        ready = self.client("lambda").get_waiter("published_version_active")
        for resource, arn in self.resources(name).items():
            if resource.endswith("Version"):
                ready.wait(FunctionName=arn, WaiterConfig={"Delay": 0.2})
        return self.outputs(name)

    def failing_template(self):
        """The built template, with a resource that fails after the table has been made."""
        doomed = {
            "Type": "AWS::Lambda::Url",
            "DependsOn": "LimitsTable",
            "Properties": {"TargetFunctionArn": "no-such-function", "AuthType": "AWS_IAM"},
        }
        text = (self.built / "template.yaml").read_text()
        path = self.built / "failing.yaml"
        path.write_text(
            text.replace("\nResources:\n", f"\nResources:\n  Doomed: {json.dumps(doomed)}\n")
        )
        return path

    def release(self, commit, folder):
        """An earlier release, from git: its files, its built template, and its `tenant` command."""
        archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        self.run(SAM, "build", "-t", folder / "template.yaml", "--build-dir", folder / "built")
        package = str(folder / "layers/websearch")
        return SimpleNamespace(
            folder=folder,
            package=package,
            template=folder / "built/template.yaml",
            tenant=partial(self.tenant, PYTHONPATH=package),
        )

    def delete(self, name):
        stacks = self.client("cloudformation")
        stacks.delete_stack(StackName=name)
        stacks.get_waiter("stack_delete_complete").wait(StackName=name, WaiterConfig={"Delay": 1})

    def resources(self, name):
        """The physical id of each resource in a stack, by its name in the template."""
        found = self.client("cloudformation").describe_stack_resources(StackName=name)
        return {r["LogicalResourceId"]: r["PhysicalResourceId"] for r in found["StackResources"]}

    def routes(self, name):
        """The routes of a stack's API, by their keys."""
        routes = self.client("apigatewayv2").get_routes(ApiId=self.resources(name)["Api"])["Items"]
        return {route["RouteKey"]: route for route in routes}

    def invoke(self, function, **event):
        reply = self.client("lambda").invoke(FunctionName=function, Payload=json.dumps(event))
        return json.load(reply["Payload"])

    def as_role_of(self, function):
        """A session for a new IAM user who has the inline policy of a function's role."""
        arn = self.client("lambda").get_function_configuration(FunctionName=function)["Role"]
        iam, role = self.client("iam"), arn.rpartition("/")[2]
        (policy,) = iam.list_role_policies(RoleName=role)["PolicyNames"]
        document = iam.get_role_policy(RoleName=role, PolicyName=policy)["PolicyDocument"]
        return self.user(uuid.uuid4().hex, json.dumps(document))

    def outputs(self, name):
        (stack,) = self.client("cloudformation").describe_stacks(StackName=name)["Stacks"]
        return {output["OutputKey"]: output["OutputValue"] for output in stack["Outputs"]}

    def user(self, name, policy):
        """A session for a new IAM user who has this policy alone."""
        iam = self.client("iam")
        iam.create_user(UserName=name)
        iam.put_user_policy(UserName=name, PolicyName="only", PolicyDocument=policy)
        key = iam.create_access_key(UserName=name)["AccessKey"]
        return boto3.Session(key["AccessKeyId"], key["SecretAccessKey"], region_name="us-east-1")

    def role(self, name, service, action, resource):
        """The ARN of a new role that a service can take, for one action."""

        def policy(**statement):
            return json.dumps(
                {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", **statement}]}
            )

        iam = self.client("iam")
        trust = policy(Action="sts:AssumeRole", Principal={"Service": service})
        role = iam.create_role(RoleName=name, AssumeRolePolicyDocument=trust)["Role"]
        allowed = policy(Action=action, Resource=resource)
        iam.put_role_policy(RoleName=name, PolicyName="only", PolicyDocument=allowed)
        return role["Arn"]

    def http(self, method, url, body=None, session=None, token=None):
        """The status and the JSON of an API's reply."""
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        reply = self.request(method, url, body, session, headers)
        return reply.status, json.loads(reply.data)

    def request(self, method, url, body=None, session=None, headers=None):
        """Call an API by its Host header, signed if there is a session."""
        target = urllib3.util.parse_url(url)
        request = AWSRequest(method, url, {"Host": target.netloc} | (headers or {}), body)
        if session:
            SigV4Auth(session.get_credentials(), "execute-api", "us-east-1").add_auth(request)
        return urllib3.request(
            method,
            self.url + target.request_uri,
            body=body,
            headers=dict(request.headers),
            retries=False,
            timeout=30,
        )
