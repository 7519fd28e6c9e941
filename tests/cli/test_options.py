"""The options that work alike in every command."""

import argparse
import re

import pytest

from websearch.cli import build_parser, main


def commands(parser):
    """The parser of each command, and of each word that leads to one."""
    yield parser
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for child in action.choices.values():
                yield from commands(child)


EVERY_COMMAND = list(commands(build_parser()))


def test_json_is_short_for_format_json_everywhere():
    with_format = [each for each in EVERY_COMMAND if "--format" in each.format_usage()]
    assert with_format
    assert [each.prog for each in with_format if "--json" not in each.format_usage()] == []
    assert build_parser().parse_args(["tenant", "list", "--json"]).format == "json"
    assert build_parser().parse_args(["tenant", "list"]).format == "table"


def test_every_command_takes_a_stack_and_none_forgets_one_that_came_before_it():
    for each in EVERY_COMMAND[1:]:
        assert each.get_default("stack_name") == argparse.SUPPRESS, each.prog


@pytest.mark.parametrize("place", range(5))
def test_the_stack_may_be_named_at_any_place(place):
    words = ["tenant", "token", "list", "acme"]
    words[place:place] = ["--stack-name", "second", "--region", "eu-west-1"]
    arguments = build_parser().parse_args(words)
    assert (arguments.stack_name, arguments.region, arguments.profile) == (
        "second",
        "eu-west-1",
        None,
    )


def printed(capsys, *words):
    with pytest.raises(SystemExit):
        main(words)
    return "".join(capsys.readouterr())


def test_usage_with_a_name_points_to_the_bill(capsys):
    assert "websearch tenant usage NAME" in printed(capsys, "usage", "acme")


def test_only_an_option_that_the_command_has_is_suggested(capsys):
    assert "Did you mean --key-stack?" in printed(capsys, "search", "--keystack=prod")
    assert "Did you mean" not in printed(capsys, "tenant", "show", "acme", "--tenant=acme")


def test_the_help_of_read_tells_the_page_from_the_api(capsys):
    text = printed(capsys, "read", "--help")
    assert "[PAGE]" in text
    assert "--url API_URL" in text


def test_the_tenant_commands_begin_with_those_that_are_needed_first(capsys):
    listed = re.findall(r"^    (\S+)", printed(capsys, "tenant", "--help"), re.MULTILINE)
    assert listed[:4] == ["create", "set-key", "check", "token"]
