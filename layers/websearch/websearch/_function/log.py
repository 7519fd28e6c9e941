"""A function's log, in which each line is JSON and carries its own metrics."""

import logging
import os
from collections.abc import Mapping

from aws_lambda_powertools import Logger
from aws_lambda_powertools.metrics import EphemeralMetrics, MetricUnit
from pydantic_core import to_json

NAMESPACE = "websearch"

Metric = dict[str, object]


def count(value: int) -> Metric:
    """A metric that counts something."""
    return {"Value": value, "Unit": MetricUnit.Count.value}


def milliseconds(value: float) -> Metric:
    """A metric that times something."""
    return {"Value": value, "Unit": MetricUnit.Milliseconds.value}


# The metrics of a failure that is the service's own, and is not a shared key's.
STACK_FAULT = {"Fault.service": count(1), "StackFault": count(1)}


class Log:
    """Writes through Powertools at every log level, because the alarms depend on these lines."""

    def __init__(self) -> None:
        # The template sets this to the name of the stack.
        service = self.service = os.environ.get("POWERTOOLS_SERVICE_NAME") or NAMESPACE
        self._logger = Logger(
            service=service,
            location=None,
            utc=True,
            json_deserializer=str,  # Powertools would try to parse each message as JSON.
            json_serializer=lambda line: to_json(line).decode(),
        )
        # Powertools lets Lambda's log level overrule its own, so this sets the logger beneath it.
        logging.getLogger(service).setLevel(logging.INFO)
        to_json({})  # It loads some modules on first use, which is quicker in INIT than in a call.
        # Every value of a dimension is billed, so the service is the only one.
        self._metrics = EphemeralMetrics(namespace=NAMESPACE, service=service)

    def write(
        self,
        message: str,
        fields: Mapping[str, object],
        metrics: Mapping[str, Metric],
        *,
        is_our_fault: bool,
    ) -> None:
        """Write one line. A field whose value is `None` is left out."""
        write = self._logger.error if is_our_fault else self._logger.info
        if metrics:
            fields = {**fields, **self._metrics.serialize_metric_set(dict(metrics))}
        write(message, extra=fields)
