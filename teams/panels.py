from collections.abc import Callable

from cluster.notices import Notices
from core.panels import Panel
from teams.models import User

# By their names in `base.html`. Apps above this one add theirs in `ready`.
ON_EVERY_PAGE: dict[str, Callable[[User], Panel]] = {
    "notices": lambda user: Notices(with_details=user.is_superuser)
}


def common_panels(user: User) -> dict[str, Panel]:
    return {name: make(user) for name, make in ON_EVERY_PAGE.items()}
