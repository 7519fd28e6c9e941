"""Makes the libraries do once what they would do again for each client or request.

A real process makes a few clients, and the tests make thousands. No result changes.
"""

import copy
from functools import cache

import botocore.loaders
import yaml
from botocore.hooks import EventAliaser
from moto.core.serialize import ResponseSerializer
from moto.dynamodb.comparisons import ConditionExpressionParser


def take(patch):
    _read_each_model_once(patch)
    _parse_each_template_once(patch)
    _look_up_types_directly(patch)
    _remember(patch, EventAliaser, "_alias_event_name")
    _remember(patch, ConditionExpressionParser, "_lex_one_node")
    # Each session would inspect the signatures of over a hundred built-in event handlers.
    patch.setattr("botocore.hooks.accepts_kwargs", lambda handler: True)


def _read_each_model_once(patch):
    parsed = {}

    def create_loader(search_path):
        loader = botocore.loaders.create_loader(search_path)
        loader._cache = parsed
        return loader

    patch.setattr("botocore.session.create_loader", create_loader)


def _parse_each_template_once(patch):
    load = cache(yaml.load)
    patch.setattr(yaml, "load", lambda *text, **loader: copy.deepcopy(load(*text, **loader)))


def _look_up_types_directly(patch):
    """Moto would seek each of DynamoDB's ten types in every attribute, under several spellings."""
    types = {"B", "BOOL", "BS", "L", "M", "N", "NS", "NULL", "S", "SS"}
    seek = ResponseSerializer.get_value

    def get_value(self, value, key, shape):
        if key in types and isinstance(value, dict):
            return value.get(key)
        return seek(self, value, key, shape)

    patch.setattr(ResponseSerializer, "get_value", get_value)


def _remember(patch, owner, name):
    """For a method whose result depends on its one argument, and not on the instance."""
    method, results = getattr(owner, name), {}

    def remembered(self, text):
        if text not in results:
            results[text] = method(self, text)
        return results[text]

    patch.setattr(owner, name, remembered)
