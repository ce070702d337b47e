from http import HTTPStatus


class Refusal(Exception):
    """Something cannot be done. Its text is a sentence for the user, on a page or in the API."""

    status = HTTPStatus.BAD_REQUEST

    def __init__(self, message: str, *, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


class NotAllowed(Refusal):
    status = HTTPStatus.FORBIDDEN


class Clash(Refusal):
    status = HTTPStatus.CONFLICT
