"""Failures that are told to the user in a sentence, never as a traceback."""


class MeterdxError(Exception):
    """The work could not be done."""

    exit_code = 1


class InputError(MeterdxError):
    """An export, an argument or a setting is wrong. The message says what to do instead."""

    exit_code = 2
