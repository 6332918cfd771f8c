"""Failures that are told to the user in a sentence, never as a traceback."""

RESTORE = "Restore it from a backup."


class MeterdxError(Exception):
    """The work could not be done."""

    exit_code = 1


class InputError(MeterdxError):
    """An export, an argument or a setting is wrong. The message says what to do instead."""

    exit_code = 2


class DamagedError(MeterdxError, ValueError):
    """A stored file is missing or cannot be read, and nothing else holds what it held."""

    def __init__(self, path: object, cause: object = None, remedy: str = RESTORE) -> None:
        state = f"is damaged ({cause})" if cause else "is missing"
        super().__init__(f"{path} {state}. {remedy} Nothing was deleted.")
