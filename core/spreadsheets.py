"""Exports as CSV, in which text stays text."""

import csv
import io
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from itertools import chain, islice

from asgiref.sync import sync_to_async
from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header

FORMULA_STARTS = ("=", "+", "-", "@")
ROWS_PER_CHUNK = 2000

Row = Sequence[object]


def csv_download(filename: str, header: Row, rows: Iterable[Row]) -> StreamingHttpResponse:
    """Streams `rows`, which may be lazy and may query the database."""
    response = StreamingHttpResponse(
        _chunks(chain([header], rows)), content_type="text/csv; charset=utf-8"
    )
    response["Content-Disposition"] = content_disposition_header(True, filename) or ""
    return response


async def _chunks(rows: Iterator[Row]) -> AsyncIterator[str]:
    yield "\N{BYTE ORDER MARK}"  # without which Excel does not read UTF-8
    while chunk := await sync_to_async(_next_chunk)(rows):
        yield chunk


def _next_chunk(rows: Iterator[Row]) -> str:
    text = io.StringIO()
    # Quoted, so that a program that splits at semicolons finds no formula inside a cell either.
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows(map(_inert, row) for row in islice(rows, ROWS_PER_CHUNK))
    return text.getvalue()


def _inert(cell: object) -> object:
    is_formula = isinstance(cell, str) and cell.lstrip().startswith(FORMULA_STARTS)
    return f"'{cell}" if is_formula else cell
