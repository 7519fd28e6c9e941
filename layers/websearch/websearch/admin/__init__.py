"""The operator's tools. They return values and never print.

`Admin` reads its arguments with `_inputs`, and calls the module that is named for the noun, such
as `_tenants` or `_plans`. Those are functions over one `Stack`. Every setting is changed through
`_changes`.
"""

from websearch._contract.restrictions import Restrictions
from websearch.admin._admin import Admin
from websearch.admin._bill import UsageByDay, UsageByMonth, UsageByProvider, UsageByUser
from websearch.admin._doctor import Checkup
from websearch.admin._doctor.steps import Check
from websearch.admin._failures import Failures
from websearch.admin._history import Record
from websearch.admin._types import (
    AdminError,
    BadRows,
    Details,
    ImportSummary,
    KeyChange,
    KeyLocation,
    Limit,
    NewToken,
    Origin,
    Plan,
    Preview,
    Reencryption,
    Removal,
    SharedKey,
    State,
    Status,
    Tenant,
    TenantExists,
    Token,
    UnknownTenant,
    Usage,
)

__all__ = [
    "Admin",
    "AdminError",
    "BadRows",
    "Check",
    "Checkup",
    "Details",
    "Failures",
    "ImportSummary",
    "KeyChange",
    "KeyLocation",
    "Limit",
    "NewToken",
    "Origin",
    "Plan",
    "Preview",
    "Record",
    "Reencryption",
    "Removal",
    "Restrictions",
    "SharedKey",
    "State",
    "Status",
    "Tenant",
    "TenantExists",
    "Token",
    "UnknownTenant",
    "Usage",
    "UsageByDay",
    "UsageByMonth",
    "UsageByProvider",
    "UsageByUser",
]
