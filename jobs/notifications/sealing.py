"""Keeps what a database dump must not give away."""

from base64 import urlsafe_b64encode
from typing import Any

from cryptography.fernet import Fernet, InvalidToken
from django.db import models
from django.utils.crypto import salted_hmac


class SealedField(models.TextField):
    """Text that is stored encrypted under the secret key. Under another key it reads as empty."""

    def get_prep_value(self, value: Any) -> str:
        return _fernet().encrypt(value.encode()).decode()

    def from_db_value(self, value: str | None, *_: object) -> str | None:
        try:
            return value and _fernet().decrypt(value).decode()  # an outer join gives None
        except InvalidToken:
            return ""


def _fernet() -> Fernet:
    return Fernet(urlsafe_b64encode(salted_hmac("sealed", "", algorithm="sha256").digest()))
