"""What the name of a column or a level suggests. A name is only ever one piece of the evidence."""

import re
from collections.abc import Sequence

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+")
_CODE_WORDS = {"id", "no", "nr", "num", "number", "code", "name", "key", "fips"}
_BAND_WORDS = {"band", "bin", "cat", "category", "range", "quartile", "quintile", "decile"}
_ABSENCES = {"censored", "alive", "survived", "nondetect", "bdl", "below"}
_AMOUNTS = {"age", "height", "weight", "length", "bmi", "score", "income", "price", "count"}
_QUALIFIERS = {"study", "trial", "sampling", "survey", "main", "whole", "sub", "home", "focal"}
_UNITS = re.compile(
    "(subj(ect)?|patient|participant|person|respondent|individual|child|mother|household|"
    "animal|cow|sheep|pig|rat|mouse|chick|bird|fish|dog|litter|brood|clutch|nest|colony|hive|"
    "cage|pen|tank|aquarium|mesocosm|chamber|dish|plate|tray|pot|plant|tree|batch|"
    "site|plot|wholeplot|mainplot|block|transect|quadrat|station|loc(ation|ality)?|trap|"
    "pond|lake|stream|river|reef|"
    "field|farm|herd|flock|village|town|city|county|district|municipality|province|state|country|"
    "school|classroom|teacher|clinic|hospital|centre|center|practice|ward|physician|doctor|"
    "surgeon|firm|store|cluster|psu|unit|pair)"
)
_CODE = r"[\W_]?(id|no|nr|number|code)?"
_BLOCKS = re.compile(rf"(?i)(blocks?|blk|rep|replicate|replication|stratum|strata){_CODE}")
_PLOTS = re.compile(
    rf"(?i)(plot|rep|replicate|tank|aquarium|mesocosm|chamber|cage|pen|tray|pot|dish){_CODE}"
)
_ROWS_AND_COLUMNS = re.compile(rf"(?i)(row|col|column)(pos|position)?{_CODE}")
_MATCHED_SETS = re.compile(rf"(?i)(match|(match(ed)?[\W_]?)?(set|pair)){_CODE}")
_DOSES = re.compile("(log|l)?(dose|dosage|conc|concentration)|nitro(gen)?")
_TREATMENTS = re.compile("treat(ment|ed)?|trt|tx|rx|arm|intervention|drug|therapy|diet|variety")
_EARLIER = re.compile(r"before|baseline|pre( ?(test|treatment|intervention|impact))?")
_CONTROL = re.compile(
    r"(placebo|controls?|ctrl|ctl|sham|vehicle|untreated|unexposed|reference|ambient|wild ?type"
    r"|usual care|standard (of )?care|no (treatment|intervention)|none|never)"
    r"( (group|arm|plots?|sites?))?"
)
_PEOPLE = "patient|participant|person|respondent|pupil|student"
_SUFFIX = r"([\W_]?(id|no|nr|number|code|name))?$"
_SURELY_PEOPLE = re.compile(
    rf"(?i)(^|[\W_])({_PEOPLE}){_SUFFIX}|^(mrn|ssn|(full|first|last|given|sur|fore)[\W_]?name)$"
)
_SUBJECTS = re.compile(rf"(?i)(^|[\W_])subject{_SUFFIX}|^(id|(family[\W_]?)?name)$")
_ROLES = re.compile(
    r"(?i)(^|[\W_])(member|policy[\W_]?holder|insured|claimant|beneficiary|enrollee|subscriber|"
    r"employee|staff|customer|client|user|applicant|borrower|tenant|"
    r"volunteer|voter|child|doctor|physician|surgeon|nurse|"
    rf"therapist|teacher|interviewer){_SUFFIX}"
)
_PERSONAL_WORDS = {"gender", "ethnicity", "married", "marital", "salary", "diagnosis", "bmi", "dob"}
_PERSONAL_WORDS |= {"admission", "patient"}
_THING_WORDS = {
    *("species", "sp", "spp", "taxon", "taxa", "genus", "common", "scientific", "bird", "fish"),
    *("plant", "tree", "breed", "variety", "cultivar", "strain", "habitat", "vegetation"),
    *("prey", "predator", "host", "animal", "crop"),
    *("country", "state", "province", "region", "county", "district", "city", "town", "village"),
    *("location", "locality", "station", "lake", "river", "island", "park", "school", "hospital"),
    *("brand", "make", "model", "product", "company", "firm", "team", "occupation", "industry"),
    *("treatment", "drug", "diagnosis", "procedure", "category", "type"),
}
_TIME_WORDS = {"time", "date", "datetime", "t"}
_TIME_UNITS = {"year", "yr", "quarter", "month", "week", "day", "hour", "period", "visit", "wave"}
# These often count off the time, but as often stand for something else.
_LOOSE_TIME_WORDS = {
    *("season", "wk", "doy", "yday", "julian", "night", "timestamp", "ts", "epoch", "trend"),
    *("round", "batch", "cycle", "session", "occasion", "since", "elapsed"),
}
_EASTINGS = {"longitude": "latitude", "long": "lat", "lon": "lat", "lng": "lat"}
_PLANAR = {"easting": "northing", "xcoord": "ycoord"}


def _words(name: str) -> list[str]:
    return [word.casefold() for word in _WORDS.findall(name)]


def names_units(name: str) -> bool:
    """As site, PatientID and school_code do, but not site_type, mpg_city or brood3."""
    if name[-1:].isdigit():
        return False
    words = [word for word in _words(name) if word not in _QUALIFIERS]
    if words[-1:] == ["id"]:
        return True
    words = words[-2:-1] if len(words) > 1 and words[-1] in _CODE_WORDS else words
    return len(words) == 1 and any(map(_UNITS.fullmatch, (words[0], words[0].removesuffix("id"))))


def names_units_apart_from(name: str, predictors: Sequence[str]) -> bool:
    """As site does beside grazing. Beside species, species_id is only a second spelling, and so is
    site_name beside location."""
    words = {*_words(name)} - _CODE_WORDS
    is_a_kind = names_units(name) and any(map(_UNITS.fullmatch, words))
    return is_a_kind and not any(names_units(p) or words & {*_words(p)} for p in predictors)


def names_plots(name: str) -> bool:
    """As plot and tank_no do: what gets a treatment whole, and is often numbered anew in each."""
    return bool(_PLOTS.fullmatch(name))


def names_blocks(name: str) -> bool:
    return bool(_BLOCKS.fullmatch(name))


def names_row_or_column(name: str) -> bool:
    """As those of a Latin square are named."""
    return bool(_ROWS_AND_COLUMNS.fullmatch(name))


def names_matched_sets(name: str) -> bool:
    return bool(_MATCHED_SETS.fullmatch(name))


def names_absence(name: str) -> bool:
    """As censored and is_alive do, which are true where a status would be false."""
    return not _ABSENCES.isdisjoint(words := _words(name)) and {"not", "non"}.isdisjoint(words)


def names_dose(name: str) -> bool:
    """As dose, ldose and conc_mg do."""
    return any(map(_DOSES.fullmatch, _words(name)[:2]))


def names_treatment(name: str) -> bool:
    """As arm and treatment_group do, but not arm_length or days_on_treatment."""
    words = [w for w in _words(name) if w not in {*_QUALIFIERS, *_CODE_WORDS, "group", "type"}]
    return names_dose(name) or (bool(words) and all(map(_TREATMENTS.fullmatch, words)))


def level_words(level: str) -> str:
    """Without any number in front, as in 0_placebo."""
    return re.sub(r"^\d+ ", "", re.sub(r"[\W_]+", " ", str(level)).strip().casefold())


def names_control(level: str) -> bool:
    """As placebo and control plots do."""
    return bool(_CONTROL.fullmatch(level_words(level)))


def names_earlier(level: str) -> bool:
    """As before and baseline do."""
    return bool(_EARLIER.fullmatch(level_words(level)))


def names_people(name: str, *, surely: bool = False) -> bool:
    """As patient, Subject.ID and lastName do, but not treatment_id or species_name. What has a
    subject, an id or a name is not `surely` a person."""
    return bool(_SURELY_PEOPLE.search(name) or (not surely and _SUBJECTS.search(name)))


def names_role(name: str) -> bool:
    """As member and ClaimantID do. Such a column may hold people, or else kinds of people."""
    return bool(_ROLES.search("_".join(_words(name))))


def names_things(name: str) -> bool:
    """As species and home_town do, whose values can be spelt like people's names."""
    return not _THING_WORDS.isdisjoint(_words(name))


def describes_people(names: list[str]) -> bool:
    """Whether a table with these columns seems to be about people."""
    return any(
        names_people(name, surely=True) or names_role(name) or _PERSONAL_WORDS & {*_words(name)}
        for name in names
    )


def names_time(name: str) -> bool:
    """As year and visit_date do, but not years_of_school."""
    words = [word for word in _words(name) if word not in _CODE_WORDS]
    return bool(words) and (words[-1] in _TIME_WORDS or words[-1].removesuffix("s") in _TIME_UNITS)


def hints_at_time(name: str) -> bool:
    """As week, day_of_year and batch do. Days and hours are lengths of time, and the hour comes
    round again, so none of those moves on."""
    words = {*_words(name)} - {"hour"}
    return not words.isdisjoint(_TIME_WORDS | _TIME_UNITS | _LOOSE_TIME_WORDS)


def names_calendar(name: str) -> bool:
    """As year and study_day do. Years, hours or a time may instead be an amount."""
    return names_time(name) and not name.casefold().endswith(("s", "time")) and len(name) > 1


def names_amount(name: str) -> bool:
    """As age and mother_height do, but not age_group. Even in whole numbers, these are no codes."""
    return not _AMOUNTS.isdisjoint(_words(name)[-1:])


def names_bands(name: str, of: str) -> bool:
    """As agegrp and band do, for a column that is known to cut the column `of` into ranges."""
    return of.casefold() in name.casefold() or not _BAND_WORDS.isdisjoint(_words(name))


def coordinate_pair(names: list[str]) -> tuple[str, str, bool] | None:
    """The columns of a map's two axes, east first, and whether they are in degrees."""
    plain = {"".join(_words(name)).removeprefix("decimal"): name for name in names}
    for east, north in (_EASTINGS | _PLANAR).items():
        if east in plain and north in plain:
            return plain[east], plain[north], east in _EASTINGS
    return None
