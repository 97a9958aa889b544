"""The exceptions that users see. Each message names the cause and the remedy."""


class MbbError(ValueError):
    """A failure that is the input's or the machine's, not the program's."""

    exit_code = 1


class WrongCallError(MbbError):
    """A flag, setting or name that cannot be right, whatever the data."""

    exit_code = 2
