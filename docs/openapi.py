"""Prints the HTTP API's OpenAPI document, derived from the models. `make docs` saves it."""

import json
from typing import Any

from pydantic.json_schema import models_json_schema

from websearch import Answer, Capabilities, Failure, MonthlyUsage, PageText
from websearch._contract.errors import BY_CODE
from websearch._contract.names import NAME
from websearch._contract.reading import ReadRequest
from websearch._contract.request import TimedRequest
from websearch._contract.tenant_info import MONTH_PATTERN
from websearch._edges.public import BUDGET_HEADER

LENIENCY = (
    "The schemas give each field's plain form. The API also takes other letter case, numbers as "
    "text and null for not given, and it enforces the further rules in each description."
)

# What it means when a reply has one of the fields that may be absent.
OPTIONAL_FIELDS = {
    "Answer": {
        "corrected_query": "The provider searched for this in place of the query.",
        "more": "There is a next page.",
        "omitted": "How many results were dropped to fit max_bytes.",
        "news": "Up to five top stories, for a request with with_news.",
        "request_id": "The id that finds this request's line in the log.",
    },
    "Result": {
        "age": "The page's age, in the provider's words.",
        "extra_snippets": "Further excerpts of the page, for a request with extra_snippets.",
        "passages": "Texts from the page, for a request of the kind passages.",
        "suspicious": "The text openly tries to give a model orders. "
        "A result without this mark is not thereby safe.",
    },
    "PageText": {
        "next_start": "The start of the next piece, if more text follows.",
        "suspicious": "The text openly tries to give a model orders.",
        "request_id": "The id that finds this request's line in the log.",
    },
    "MonthlyUsage": {"user": "The user, if the figures are one user's."},
    "Failure": {
        "query": "The query, if the request could be parsed.",
        "request_id": "The id that finds this request's line in the log.",
    },
    "Error": {
        "field": "The request's field that is at fault, if one is known to be.",
        "status": "The provider's HTTP status, if it answered.",
        "retry_after": "How many seconds to wait before another try.",
    },
}


def document() -> dict[str, Any]:
    """The whole document."""
    schemas = model_schemas()
    return {
        "openapi": "3.1.0",
        "info": {"title": "websearch", "version": "1", "description": LENIENCY},
        "security": [{"iam": []}, {"jwt": []}],
        "paths": paths("search", operations(schemas, "TimedRequest", "Answer"))
        | paths("read", operations(schemas, "ReadRequest", "PageText"))
        | paths("capabilities", {"get": capabilities()})
        | paths("usage", {"get": usage()}),
        "components": {
            "schemas": schemas,
            "responses": responses(),
            "securitySchemes": {
                "iam": {
                    "type": "apiKey",
                    "in": "header",
                    "name": "Authorization",
                    "description": "AWS Signature Version 4. Serves only the tenant's route.",
                },
                "jwt": {"type": "http", "scheme": "bearer", "bearerFormat": "JWT"},
                "token": {
                    "type": "http",
                    "scheme": "bearer",
                    "description": "From `websearch tenant token create`. Needs ApiTokens=true.",
                },
            },
        },
    }


def paths(route: str, methods: dict[str, Any]) -> dict[str, Any]:
    """A route's three paths: for a JWT, for a named tenant, and for a token."""

    def named(prefix: str, **more: object) -> dict[str, Any]:
        return {
            method: {"operationId": f"{method}{prefix}{route.title()}", **operation, **more}
            for method, operation in methods.items()
        }

    tenant = {"type": "string", "pattern": f"^{NAME.pattern}$"}
    in_path = {"parameters": [{"name": "tenant", "in": "path", "required": True, "schema": tenant}]}
    return {
        f"/{route}": named(""),
        f"/tenants/{{tenant}}/{route}": named("Tenant") | in_path,
        f"/token/{route}": named("Token", security=[{"token": []}]),
    }


def model_schemas() -> dict[str, Any]:
    """The models' schemas, without the keyword `default`.

    openapi-typescript takes a field with a default to be always present, and so would demand every
    option of a request, and promise every field of an answer.
    """
    _, models = models_json_schema(
        [
            (TimedRequest, "validation"),
            (ReadRequest, "validation"),
            (Answer, "serialization"),
            (PageText, "serialization"),
            (Capabilities, "serialization"),
            (Failure, "serialization"),
            (MonthlyUsage, "serialization"),
        ],
        ref_template="#/components/schemas/{model}",
    )
    schemas: dict[str, Any] = models["$defs"]
    schemas["Error"]["properties"]["code"]["enum"] = list(BY_CODE)
    schemas["Error"]["required"].append("billed")
    for name in ("Answer", "PageText", "Capabilities", "Failure"):
        schemas[name]["required"].insert(0, "ok")

    options = schemas["TimedRequest"]["properties"]
    options["search_lang"] = options["language"] | {"description": "Another name for language."}
    for option in (*options.values(), *schemas["ReadRequest"]["properties"].values()):
        if (default := option.pop("default", None)) not in (None, []):
            option["description"] += f" The default is {json.dumps(default)}."

    for schema in schemas.values():  # A docstring's list of attributes is for Python's readers.
        schema["description"] = schema["description"].partition("\n\nAttributes:")[0]

    for model, meanings in OPTIONAL_FIELDS.items():
        for name, field in schemas[model]["properties"].items():
            field.pop("default", None)
            if name not in schemas[model]["required"]:
                # Such a field is left out when it has nothing to say, so it is never null.
                not_null = field.pop("anyOf", [{}])[0]
                field.update(not_null, description=meanings[name])
    return schemas


def operations(schemas: dict[str, Any], request_model: str, answer_model: str) -> dict[str, Any]:
    """The GET and the POST of a route that searches or reads."""
    request = schemas[request_model]
    replies = {status: {"$ref": f"#/components/responses/{status}"} for status in responses()}
    replies["200"] = responses()["200"] | {"content": content(reference(answer_model))}
    parameters = [
        {"name": field, "in": "query", "required": field in request["required"], "schema": schema}
        for field, schema in request["properties"].items()
    ]
    body = {"required": True, "content": content(reference(request_model))}
    return {
        "get": {"parameters": parameters, "responses": replies},
        "post": {"requestBody": body, "responses": replies},
    }


def capabilities() -> dict[str, Any]:
    """The capabilities route's GET."""
    return {
        "description": "What the caller's tenant can do. Asking is not a search.",
        "responses": lookup_replies("The capabilities", "Capabilities"),
    }


def usage() -> dict[str, Any]:
    """The usage route's GET."""
    month = {"type": "string", "pattern": f"^{MONTH_PATTERN}$"}
    return {
        "description": "The caller's own usage in a month, by default the current one in UTC.",
        "parameters": [
            {"name": "month", "in": "query", "required": False, "schema": month},
            {"name": "user", "in": "query", "required": False, "schema": {"type": "string"}},
        ],
        "responses": lookup_replies("The usage", "MonthlyUsage"),
    }


def lookup_replies(description: str, model: str) -> dict[str, Any]:
    """The replies of a route that calls no provider."""
    failures = ("400", "401", "403", "405", "429", "500")
    return {
        "200": {"description": description, "content": content(reference(model))},
        **{status: {"$ref": f"#/components/responses/{status}"} for status in failures},
    }


def responses() -> dict[str, Any]:
    """The reply for each HTTP status."""
    codes = {status: ["txco_web_invalid_request"] for status in (404, 405, 413)}
    for code, error in BY_CODE.items():
        codes.setdefault(error.http_status, []).append(code)
    gateway = {
        "type": "object",
        "properties": {"message": {"type": "string"}},
        "required": ["message"],
        "description": "API Gateway's own",
    }
    replies: dict[str, Any] = {
        "200": {"description": "The answer", "content": content(reference("Answer"))},
        "401": {"description": "The gateway refused the token", "content": content(gateway)},
    }
    for status, names in codes.items():
        failure = reference("Failure")
        schema = {"anyOf": [failure, gateway]} if status in (403, 429, 500) else failure
        replies[str(status)] = {"description": ", ".join(names), "content": content(schema)}
    replies["429"]["headers"] = {"Retry-After": {"schema": {"type": "integer"}}}
    remaining = {
        "description": "The searches left in the month's budget, if the tenant has one.",
        "schema": {"type": "integer"},
    }
    for reached_the_limits in ("200", "402", "429"):
        replies[reached_the_limits].setdefault("headers", {})[BUDGET_HEADER] = remaining
    return dict(sorted(replies.items()))


def reference(model: str) -> dict[str, Any]:
    """A schema that stands for one of the models."""
    return {"$ref": f"#/components/schemas/{model}"}


def content(schema: dict[str, Any]) -> dict[str, Any]:
    """A JSON body."""
    return {"application/json": {"schema": schema}}


if __name__ == "__main__":
    print(json.dumps(document(), indent=2))
