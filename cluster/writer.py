"""Applies one resource's changes to the database, in short transactions."""

import logging
from collections.abc import Iterable
from itertools import groupby
from typing import Any

from django.db import transaction

from cluster.errors import Forbidden
from cluster.mirrors import Mirror
from cluster.models import Source
from cluster.resources import Resource
from cluster.watching import Change, Connected, Failed, Listed, Seen
from core import live
from core.errors import DATABASE_AWAY

BATCH_SIZE = 500

logger = logging.getLogger(__name__)


class Writer:
    """Applying the same changes twice is harmless, so a failed call can be repeated."""

    def __init__(self, mirror: Mirror[Any], resource: Resource) -> None:
        self.mirror = mirror
        self.resource = resource
        self.unreadable: dict[str, str] = {}
        self._reported: dict[str, str] | None = None

    def apply(self, changes: Iterable[Change]) -> None:
        for are_objects, run in groupby(changes, lambda change: isinstance(change, Seen)):
            if are_objects:
                self._write([change for change in run if isinstance(change, Seen)])
            else:
                for change in run:
                    self._note(change)
        if self.unreadable != self._reported:
            Source.objects.filter(name=self.mirror.name).update(unreadable=self.unreadable)
            live.publish([Source.TOPIC])
            self._reported = dict(self.unreadable)

    def _note(self, change: Change) -> None:
        name = self.mirror.name
        match change:
            case Listed(uids):
                stored = {uid for uid, _ in self.mirror.versions()}
                self._remove(list((stored | self.unreadable.keys()) - uids))
            case Connected():
                Source.objects.report(name, Source.State.CURRENT)
            case Failed(Forbidden() as error):
                Source.objects.report(name, Source.State.FORBIDDEN, str(error))
            case Failed(error):
                Source.objects.report(name, Source.State.FAILING, str(error))

    def _write(self, seen: list[Seen]) -> None:
        latest = {each.uid: each for each in seen}.values()
        parsed = []
        for each in latest:  # deleted ones too: their last state is how they ended
            try:
                parsed.append((each, self.mirror.parse(each.json, self.resource)))
                self.unreadable.pop(each.uid, None)
            except Exception as error:
                self._skip(each, error)
        self._save(parsed)
        self._remove([each.uid for each in latest if each.deleted])

    def _save(self, parsed: list[tuple[Seen, Any]]) -> None:
        if not parsed:
            return
        try:
            with transaction.atomic():
                self.mirror.save([row for _, row in parsed])
        except DATABASE_AWAY:
            raise
        except Exception as error:
            if len(parsed) == 1:
                self._skip(parsed[0][0], error)
            else:  # halve the batch until the object at fault is alone
                self._save(parsed[: len(parsed) // 2])
                self._save(parsed[len(parsed) // 2 :])

    def _remove(self, uids: list[str]) -> None:
        for start in range(0, len(uids), BATCH_SIZE):
            with transaction.atomic():
                self.mirror.remove(uids[start : start + BATCH_SIZE])
        for uid in uids:
            self.unreadable.pop(uid, None)

    def _skip(self, seen: Seen, error: Exception) -> None:
        if seen.uid not in self.unreadable:
            logger.warning("Skipping %s %s", self.mirror.name, seen.name, exc_info=error)
        self.unreadable[seen.uid] = f"{seen.name}: {error}"[:300]
