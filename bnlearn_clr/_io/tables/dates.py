"""Dates as people write them. Only a day, a month and a year together make one."""

import re
from datetime import UTC, datetime

# Not pandas, whose format="mixed" takes `1.2.3`, `T1` and `March` for dates.
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_MONTH = (
    r"(?P<month>jan(?:uary?)?|feb(?:ruary?)?|mar(?:ch)?|apr(?:il)?|may|jun[ei]?|jul[iy]?"
    r"|aug(?:ust)?|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_TIME = r"(?:,? (?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d))? ?(?P<half>[ap]m)?)?"
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ].+)?")
_LAYOUTS = [
    re.compile(layout + _TIME, re.IGNORECASE | re.ASCII)
    for layout in (
        r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
        r"(?P<first>\d\d?)[-/.](?P<next>\d\d?)[-/.](?P<year>\d{4})",
        r"(?P<first>\d\d?)/(?P<next>\d\d?)/(?P<year>\d\d)",
        rf"(?P<day>\d\d?)[- ]{_MONTH}[- ](?P<year>\d{{4}}|\d\d)",
        rf"{_MONTH} (?P<day>\d\d?),? (?P<year>\d{{4}})",
    )
]
_CENTURY_PIVOT = 69  # as in POSIX: 68 is 2068, and 69 is 1969


def read_date(text: str, day_first: bool) -> datetime | None:
    """Read stripped text as a moment, in UTC if it has a zone; None if it is not one."""
    try:
        if _ISO.fullmatch(text):
            return in_utc(datetime.fromisoformat(text))
        for layout in _LAYOUTS:
            if match := layout.fullmatch(text):
                return _moment(match.groupdict(), day_first)
    except (ValueError, OverflowError):  # shaped like a date, but not in the calendar
        return None
    return None


def in_utc(moment: datetime) -> datetime:
    """Move a moment that has a zone to UTC, and drop the zone."""
    return moment.astimezone(UTC).replace(tzinfo=None) if moment.tzinfo else moment


def _moment(parts: dict[str, str], day_first: bool) -> datetime:
    if "first" in parts:
        day, month = (parts["first"], parts["next"])[:: 1 if day_first else -1]
    else:
        day, month = parts["day"], parts["month"]
    year, hour = int(parts["year"]), int(parts["hour"] or 0)
    if len(parts["year"]) == 2:
        year += 2000 if year < _CENTURY_PIVOT else 1900
    if parts["half"]:
        hour = hour % 12 + (12 if parts["half"].lower() == "pm" else 0)
    number = int(month) if month.isdigit() else _MONTHS.index(month[:3].lower()) + 1
    return datetime(
        year, number, int(day), hour, int(parts["minute"] or 0), int(parts["second"] or 0)
    )
