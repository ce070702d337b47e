from http import HTTPStatus

from core.errors import Refusal


class ClusterError(Refusal):
    """Kubernetes or Prometheus did not do what we asked."""

    status = HTTPStatus.BAD_GATEWAY


class Unreachable(ClusterError):
    """No answer, or a server error: a write may or may not have happened."""

    status = HTTPStatus.SERVICE_UNAVAILABLE


class Unauthorized(Unreachable):
    """As with an outage, it says nothing about the request, which may succeed later."""


class Invalid(ClusterError):
    status = HTTPStatus.BAD_REQUEST


class Forbidden(ClusterError):
    status = HTTPStatus.FORBIDDEN


class NotFound(ClusterError):
    status = HTTPStatus.NOT_FOUND


class Conflict(ClusterError):
    status = HTTPStatus.CONFLICT


class Expired(ClusterError):
    """The resource version is too old to continue from."""


_BY_CODE = {400: Invalid, 403: Forbidden, 404: NotFound, 409: Conflict, 410: Expired, 422: Invalid}


def error_for(code: int, message: str) -> ClusterError:
    if code == HTTPStatus.UNAUTHORIZED:
        return Unauthorized("Kubernetes did not accept GPUDeck's credentials.")
    if code == HTTPStatus.TOO_MANY_REQUESTS or code >= HTTPStatus.INTERNAL_SERVER_ERROR:
        return Unreachable(f"Kubernetes answered {code}: {message}")
    return _BY_CODE.get(code, ClusterError)(f"Kubernetes says: {message}")
