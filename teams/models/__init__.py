from teams.models.audit import AuditEntry
from teams.models.quotas import TeamQuota
from teams.models.teams import Membership, Team
from teams.models.tokens import Token
from teams.models.users import User

__all__ = ["AuditEntry", "Membership", "Team", "TeamQuota", "Token", "User"]
