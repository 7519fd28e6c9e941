"""Where each AWS service that a function calls is to be found.

This replaces botocore's resolver, which needs a session, a client and each service's rules. A test
holds the two equal, in every region that botocore knows and with every setting that is read here.
"""

import os

# Each partition's domains, for IPv4 and for dual-stack, by how its regions' names begin.
_DOMAINS = {
    "cn-": ("amazonaws.com.cn", "api.amazonwebservices.com.cn"),
    "eu-isoe-": ("cloud.adc-e.uk", "api.cloud-aws.adc-e.uk"),
    "eusc-": ("amazonaws.eu", "api.amazonwebservices.eu"),
    "us-gov-": ("amazonaws.com", "api.aws"),
    "us-iso-": ("c2s.ic.gov", "api.aws.ic.gov"),
    "us-isob-": ("sc2s.sgov.gov", "api.aws.scloud"),
    "us-isof-": ("csp.hci.ic.gov", "api.aws.hci.ic.gov"),
}
_COMMERCIAL_DOMAINS = ("amazonaws.com", "api.aws")

# Each service's name in AWS's own models, from which the SDKs make the name of its variable.
TITLES = {"dynamodb": "DynamoDB", "events": "EventBridge", "secretsmanager": "Secrets Manager"}


def url_of(service: str, region: str, account: str | None = None) -> str:
    """A service's URL, by the environment variables that every AWS SDK obeys."""
    variable = "AWS_ENDPOINT_URL_" + TITLES[service].upper().replace(" ", "_")
    override = os.environ.get(variable) or os.environ.get("AWS_ENDPOINT_URL")
    if override and not _is_on("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"):
        return override
    return f"https://{_host(service, region, account)}"


def _host(service: str, region: str, account: str | None) -> str:
    partition = next((start for start in _DOMAINS if region.startswith(start)), "")
    ipv4_domain, dual_stack_domain = _DOMAINS.get(partition, _COMMERCIAL_DOMAINS)
    fips, dual_stack = _is_on("AWS_USE_FIPS_ENDPOINT"), _is_on("AWS_USE_DUALSTACK_ENDPOINT")
    by_account = account and os.environ.get("AWS_ACCOUNT_ID_ENDPOINT_MODE") != "disabled"
    name = f"{service}-fips" if fips else service
    domain = dual_stack_domain if dual_stack else ipv4_domain

    match service, partition:
        case "dynamodb", "" | "cn-" | "us-gov-" if by_account and not fips:
            name = f"{account}.ddb"
        case "dynamodb", "us-gov-" if not dual_stack:  # These two usual hosts meet FIPS already.
            name = service
        case "events", "us-gov-":
            name = service
        case "secretsmanager", "" | "us-gov-":  # These usual hosts are dual-stack already.
            domain = ipv4_domain
        case "secretsmanager", "cn-" if not fips:
            domain = ipv4_domain
    return f"{name}.{region}.{domain}"


def _is_on(variable: str) -> bool:
    return os.environ.get(variable, "").lower() == "true"
