"""What can go wrong. Each message names the cause and the cure, and `exit_code` is slamd's own for that kind."""


class Error(Exception):
    exit_code = 1


class UsageError(Error, ValueError):
    """A wrong topic, endpoint, key file or other argument."""

    exit_code = 2


class RigChanged(UsageError):
    """Frontend.describe was given another rig than the session's. Open a new Frontend."""


class MissingExtra(Error, ImportError):
    """An optional dependency is not installed."""

    exit_code = 2


class Refused(Error):
    """slamd did not take a command, and changed nothing."""

    exit_code = 2


class InputError(Error):
    """A file cannot be read, is no recording, or has none of the topics asked for."""

    exit_code = 3


class Damaged(InputError):
    """A recording is cut short or corrupt. All its whole frames have been delivered."""


class Malformed(InputError):
    """A message does not follow slamd.proto."""


class SessionFailed(InputError):
    """slamd ended the session with an error, which Session.error holds too."""


class Busy(Error):
    """A Frontend's queue is full, or track() found a frame in flight. Nothing was taken."""


class DeviceError(Error):
    """A Frontend has no device left, or too little memory."""

    exit_code = 4


class OutputError(Error):
    """A file cannot be written, or a window cannot be opened."""

    exit_code = 5


class Unreachable(Error, ConnectionError):
    """No slamd is there, or it does not admit this client."""

    exit_code = 5


class Disconnected(Unreachable):
    """slamd went away, or was restarted, and the end of its session never came."""


class Timeout(Error, TimeoutError):
    """Nothing came in time. Unlike any other error it does not end a stream."""

    exit_code = 5
