"""Each user's count for a month. These are in the records table, whose items have a sort key.

| Attribute       | Holds                                                    |
|-----------------|----------------------------------------------------------|
| `pk`            | `users#<tenant>#<month>`, so one query lists a month     |
| `sk`            | the user                                                 |
| `format`        | 1                                                        |
| `month:2027-01` | the count, which `counters` reads as it does a tenant's  |
| `expires`       | when DynamoDB may delete the item, in Unix seconds       |

A user needs no creating, and nothing else is stored for it. Its budget is a setting of its tenant.
"""

KEY_PREFIX = "users#"
KEPT_SECONDS = 400 * 86400  # A name can be personal data, so it is not kept for ever.


def partition(tenant: str, month: str) -> str:
    """The `pk` of all of a tenant's users in one month."""
    return f"{KEY_PREFIX}{tenant}#{month}"
