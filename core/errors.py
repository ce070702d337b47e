from http import HTTPStatus

from django.db import InterfaceError, InternalError, OperationalError

# `InternalError` is how a standby refuses writes, and how an idle transaction is ended.
DATABASE_AWAY = (InterfaceError, InternalError, OperationalError)


class Refusal(Exception):
    """Something cannot be done. Its text is a sentence for the user, on a page or in the API."""

    status = HTTPStatus.BAD_REQUEST
    headers: dict[str, str] | None = None

    def __init__(self, message: str, *, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class NotAllowed(Refusal):
    status = HTTPStatus.FORBIDDEN


class Clash(Refusal):
    status = HTTPStatus.CONFLICT


class DatabaseAway(Refusal):
    status = HTTPStatus.SERVICE_UNAVAILABLE

    def __init__(self) -> None:
        super().__init__(
            "GPUDeck cannot use its database just now. Your jobs are not affected. "
            "If you were making a change, check afterwards whether it was made."
        )
