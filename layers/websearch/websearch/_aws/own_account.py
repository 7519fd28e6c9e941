"""The AWS credentials and region of whoever runs the program, for the provider `aws`."""

from threading import Lock
from typing import Any

import boto3
from botocore.exceptions import BotoCoreError, NoCredentialsError

from websearch._aws import calls
from websearch._aws.signing import Signer
from websearch._base.background import in_background
from websearch._base.deadline import Deadline
from websearch._base.muting import loggers_of, muted
from websearch._contract.errors import MissingSecret, ProviderAuth, SettingsError, Timeout

_SIGN_IN = "Sign in with aws login or aws sso login, or choose another profile."


class OwnAccount:
    """A boto3 session, and a region in place of its own. Threads may share it."""

    def __init__(self, session: Any, region: str) -> None:
        try:
            self._session = session or boto3.Session()
            self.region = region or calls.region(session) or self._session.region_name
        except BotoCoreError as error:  # such as a profile that does not exist
            raise SettingsError(str(error)) from None
        if not self.region:
            raise SettingsError(
                "The provider aws needs a region. Set AWS_REGION, or give --region "
                "(in Python, aws_search_region)."
            )
        self._looking = Lock()

    def signer(self, service: str, deadline: Deadline) -> Signer:
        """A signer with the current credentials. Finding or renewing them can take a request."""
        try:
            credentials = in_background(self._credentials).result(deadline.remaining())
        except TimeoutError:
            raise Timeout("The AWS credentials were not ready in time. Try again.") from None
        except NoCredentialsError:
            raise MissingSecret(f"No AWS credentials were found. {_SIGN_IN}") from None
        except Exception as error:  # noqa: BLE001 - each source of credentials fails in its own way
            code = calls.error_code(error)  # Its text can quote what a credential process printed.
            advice = 'Install "boto3[crt]".' if code == "MissingDependencyException" else _SIGN_IN
            message = f"The AWS credentials have expired, or cannot be read ({code}). {advice}"
            raise ProviderAuth(message, cause=code) from None
        return Signer(credentials, service, self.region)

    def _credentials(self) -> Any:
        # At DEBUG, botocore logs the replies that hold new credentials.
        with self._looking, muted(loggers_of("botocore", "urllib3")):
            if not (found := self._session.get_credentials()):
                raise NoCredentialsError
            return found.get_frozen_credentials()
