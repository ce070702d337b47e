from teams.models.audit import AuditEntry
from teams.models.guard_rails import Grants, TeamSecret
from teams.models.quotas import TeamQuota
from teams.models.teams import Membership, Team
from teams.models.tokens import Token
from teams.models.users import User

__all__ = ["AuditEntry", "Grants", "Membership", "Team", "TeamQuota", "TeamSecret", "Token", "User"]
