"""Users through each way in, with IAM enforced."""

import csv
import json

from tests.stack.conftest import reaching
from tests.support import KEY, outcome


def test_a_users_budget_holds_by_token_by_jwt_and_in_the_state_machine(
    cloud, issuer, provider, execute
):
    jwt = {"JwtIssuer": issuer.url, "JwtAudience": "search", "UserClaim": "sub"}
    outputs = cloud.deploy("users", **reaching(provider), **jwt, ApiTokens="true")

    def tenant(line, **options):
        return cloud.tenant("users", *line.split(), **options)

    def status(token, route="/search", **fields):
        body = json.dumps({"query": "class"} | fields)
        return cloud.http("POST", outputs["ApiUrl"] + route, body, token=token)[0]

    tenant("create acme --user-budget 1")
    tenant("limit acme --user ada --monthly-budget 2")
    tenant("set-key acme", stdin=KEY)
    adas = tenant("token create acme --user ada").strip()

    assert status(adas, "/token/search", user="bob") == 403
    assert status(adas, "/token/search") == 200
    assert [status(issuer.token(tenant="acme", sub="ada")) for _ in range(2)] == [200, 402]
    assert status(adas, "/token/search") == 402
    assert status(issuer.token(tenant="acme")) == 403
    _, own = cloud.http("GET", outputs["TokenApiUrl"] + "/usage", token=adas)
    assert (own["user"], own["searches"], own["remaining"]) == ("ada", 2, 0)

    ran = execute(outputs["StateMachineArn"], user="bob", queries=["class", "def"])
    assert sorted(map(outcome, json.loads(ran["output"])["answers"])) == ["ok", "quota_exceeded"]
    assert cloud.invoke(outputs["SearchFunction"], tenant="acme", query="class")["ok"]

    rows = csv.DictReader(tenant("usage acme --by user --format csv").splitlines())
    assert {row["user"]: row["searches"] for row in rows} == {"ada": "2", "bob": "1", "": "1"}
    assert len(provider.seen) == 4
    assert "of the user ada" in tenant("token revoke acme -", stdin=f"Bearer {adas}\n")
