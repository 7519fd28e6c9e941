"""A tenant's view of its usage, and the warnings of its budget, with IAM enforced."""

import json

from tests.standins.usage import counted, store
from tests.support import KEY, samples


def new_queue(cloud, service):
    """The URL and the ARN of a queue that a service may send to."""
    sqs = cloud.client("sqs")
    url = sqs.create_queue(QueueName=f"from-{service}")["QueueUrl"]
    arn = sqs.get_queue_attributes(QueueUrl=url, AttributeNames=["All"])["Attributes"]["QueueArn"]
    allow = {"Effect": "Allow", "Action": "sqs:SendMessage", "Resource": arn}
    policy = {"Statement": [allow | {"Principal": {"Service": f"{service}.amazonaws.com"}}]}
    sqs.set_queue_attributes(QueueUrl=url, Attributes={"Policy": json.dumps(policy)})
    return url, arn


def received(cloud, queue):
    reply = cloud.client("sqs").receive_message(QueueUrl=queue, MaxNumberOfMessages=10)
    return [json.loads(message["Body"]) for message in reply["Messages"]]


def queue_for_emails(cloud):
    """Deploy the manual's rule, and return a queue that gets whatever its address would."""
    stacks = cloud.client("cloudformation")
    stacks.create_stack(
        StackName="emails",
        TemplateBody=samples("docs/operating.md", "yaml")[0],
        Parameters=[{"ParameterKey": "Email", "ParameterValue": "finance@example.com"}],
    )
    stacks.get_waiter("stack_create_complete").wait(StackName="emails", WaiterConfig={"Delay": 1})
    url, arn = new_queue(cloud, "sns")
    topic = cloud.resources("emails")["Topic"]
    cloud.client("sns").subscribe(TopicArn=topic, Protocol="sqs", Endpoint=arn)
    return url


def queue_for(cloud, pattern):
    """The URL of a queue that gets every event on the default bus that matches a pattern."""
    url, arn = new_queue(cloud, "events")
    events = cloud.client("events")
    events.put_rule(Name="warnings", EventPattern=json.dumps(pattern))
    events.put_targets(Rule="warnings", Targets=[{"Id": "queue", "Arn": arn}])
    return url


def test_a_tenant_sees_its_usage_and_the_platform_is_warned(cloud, deployed, provider):
    sample = json.loads(samples("docs/limits.md", "json")[0])
    queue = queue_for(cloud, {name: [sample[name]] for name in ("source", "detail-type")})
    emails = queue_for_emails(cloud)
    december = counted("wonka", {"01:tenant:search:5:brave": 7}, month="2025-12", monthly_budget=5)
    store(cloud.client("dynamodb"), december, deployed.LimitsTable)
    cloud.tenant("websearch", "set-key", "wonka", stdin=KEY)
    caller = cloud.user("wonka", cloud.tenant("websearch", "policy", "wonka"))
    url = deployed.ApiUrl + "/tenants/wonka"

    replies = [cloud.request("GET", url + "/search?query=class", session=caller) for _ in range(6)]
    assert [reply.status for reply in replies] == [200] * 5 + [402]
    assert [reply.headers["Websearch-Budget-Remaining"] for reply in replies] == list("432100")

    status, usage = cloud.http("GET", url + "/usage", session=caller)
    assert (status, usage["searches"], usage["remaining"]) == (200, 5, 0)
    assert cloud.invoke(deployed.SearchFunction, operation="usage", tenant="wonka") == usage
    _, settled = cloud.http("GET", url + "/usage?month=2025-12", session=caller)
    assert settled["days"] == [{"day": "2025-12-01", "provider": "brave", "searches": 7}]
    assert cloud.http("GET", deployed.ApiUrl + "/tenants/acme/usage", session=caller)[0] == 403

    details = [event["detail"] for event in received(cloud, queue)]
    ours = sample["detail"] | {"tenant": "wonka", "month": usage["month"], "monthly_budget": 5}
    assert [detail for detail in details if detail.get("tenant") == "wonka"] == [
        ours | {"percent": 80, "searches": 4},
        ours | {"percent": 100, "searches": 5},
    ]
    assert "wonka has used 80% of" in received(cloud, emails)[0]["Message"]
    # The installed command finds the page's files, so the wheel has them.
    assert "wonka" in cloud.tenant("websearch", "usage", "--format", "html")
