"""The directives of a strftime format, the words that they read, and whether they can give an instant."""

import re
from collections.abc import Sequence

_SHORTHANDS = {"%F": "%Y-%m-%d", "%T": "%H:%M:%S", "%D": "%m/%d/%y", "%R": "%H:%M", "%r": "%I:%M:%S %p"}
_SHORTHANDS |= {"%c": "%a %b %e %H:%M:%S %Y", "%x": "%m/%d/%y", "%X": "%H:%M:%S", "%t": " "}
FRACTIONS = ("%f", "%N", "%L")
# The directives that give each part of a stamp.
_PARTS = {
    "year": ("%Y", "%y", "%s", "%#s"),
    "month": ("%m", "%b", "%B", "%h", "%j", "%s", "%#s"),
    "day": ("%d", "%e", "%j", "%s", "%#s"),
    "hour": ("%H", "%I", "%k", "%l", "%s", "%#s"),
    "minute": ("%M", "%s", "%#s"),
    "second": ("%S", "%#S", "%s", "%#s"),
}
_TOKEN = re.compile(r"%[-#~.:]?\d?.?|\s+|.", re.DOTALL)

# English, German, French, Spanish, Italian, Portuguese, Dutch and Chinese. A name may be cut short.
MONTHS = [
    "january januar jänner janvier enero gennaio janeiro januari 一月",
    "february februar février fevrier febrero febbraio fevereiro februari 二月",
    "march märz maerz mrz mars marzo março marco maart mrt 三月",
    "april avril abril aprile 四月",
    "may mai mayo maggio maio mei 五月",
    "june juni juin junio giugno junho 六月",
    "july juli juillet julio luglio julho 七月",
    "august août aout agosto augustus 八月",
    "september septembre septiembre setiembre settembre setembro 九月",
    "october oktober octobre octubre ottobre outubro 十月",
    "november novembre noviembre novembro 十一月",
    "december dezember décembre decembre diciembre dicembre dezembro 十二月",
]
WEEKDAYS = [
    "monday montag mo lundi lunes lunedì segunda maandag ma",
    "tuesday dienstag di mardi martes martedì terça dinsdag",
    "wednesday mittwoch mi mercredi miércoles mercoledì quarta woensdag wo",
    "thursday donnerstag do jeudi jueves giovedì quinta donderdag",
    "friday freitag fr vendredi viernes venerdì sexta vrijdag vr",
    "saturday samstag sa samedi sábado sabato zaterdag za",
    "sunday sonntag so dimanche domingo domenica zondag zo",
]
# Beyond AM and PM, with the hours that each adds.
HALVES = {"上午": 0, "下午": 12, "午前": 0, "午後": 12, "오전": 0, "오후": 12, "vorm.": 0, "nachm.": 12}
HALVES |= {"VORM.": 0, "NACHM.": 12}  # as Java's default logger writes them
# What may stand between the parts of a date, or before its time.
FILLERS = ("de ", "at ", "à ", "às ", "um ", "om ", "alle ", "a las ", "日", "일")
DATE_UNITS = ("年", "月", "년", "월")
# How the names of regions begin.
AREAS = "Africa America Antarctica Arctic Asia Atlantic Australia Europe Indian Pacific Etc US Canada Brazil"


def parts_of(strftime: str) -> set[str]:
    """The parts of a stamp that a format gives, from `year` to `second`."""
    tokens = set(tokens_of(strftime))
    return {part for part, directives in _PARTS.items() if tokens.intersection(directives)}


def tokens_of(strftime: str) -> list[str]:
    expanded = re.sub("%.", lambda found: _SHORTHANDS.get(found[0], found[0]), strftime.strip())
    expanded = re.sub(r"%s\.?%\d?[fNL]", "%s", expanded)  # an epoch number takes its own fraction
    # Seconds may have a fraction that the format does not mention, unless another number could follow.
    expanded = re.sub(r"%S(?![.,]|:?%(?!:?[zZpP]))", "%S%.f", expanded)
    return [re.sub(r"^%[-\d]", "%", token) for token in _TOKEN.findall(expanded)]


def fault_in(tokens: Sequence[str]) -> str | None:
    """What would make a format give wrong instants."""
    for part in ("day", "month"):
        if not set(tokens).intersection(_PARTS[part]):
            return f"has no {part}"
    if tokens.count("%m") > 1 or tokens.count("%M") > 1:
        return "mixes up %m, the month, and %M, the minute"
    if "%j" in tokens and not set(tokens).intersection(_PARTS["year"]):
        return "has a day of the year but no year"
    if {"%I", "%l"}.intersection(tokens) and not {"%p", "%P"}.intersection(tokens):
        return "has a 12-hour clock but no %p"
    return None
