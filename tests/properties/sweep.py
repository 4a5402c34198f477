"""Random valid configs, and a tour of all that a user can do with one."""

import html
import re
from contextlib import suppress
from itertools import product

import numpy as np
import pandas as pd
import yaml
from click.testing import CliRunner

import reportgen
from reportgen.app.cli import commands
from tests.properties.designs import FIXED_TERMS, RANDOM_TERMS, draw, draw_events
from tests.properties.statements import contradictions

STYLES = list(product(("brief", "standard", "full"), ("advisory", "neutral")))
_FIXED = (*FIXED_TERMS, "1", "f", "x", "f * b", "f / b", "f + s(x, by = f, k = 4)", "x + d", "f:x")
_RANDOM = (*RANDOM_TERMS, "", "", "(x | g)", "(b || g)", "(1 | h / g)", "ar1(t | g)", "ou(t)")
_CHECKS = (
    {"temporal": {"time": "t", "by": "g"}},
    {"temporal": "t"},
    {"spatial": {"x": "x", "y": "u"}},
    {"grouped": "h"},
    {"statistic": ["max", "sd", {"above": 2}]},
    {"trend": ["e"], "spread": ["e"], "categorical": ["h"]},
)
# What a number, or the lack of one, must never look like in a report.
_BROKEN = re.compile(
    r"\b(?:nan|NaN|None(?! (?:clear|of|is|was|has|passes))|-?inf|Undefined)\b|10³⁰⁴|at 0x"
    r"|(?<!\w)\(\s*[,;)]|,\s*\)"
    r"|\bp [=<] (?!\d)|(?:CI|is|was|of|against|about|to|averages) –(?! ?\w)|– to |[a-z] [,;.](?!\w)"
)


def _awkward(rng, frame):
    """One of the things that are wrong with real tables."""
    y, rows = frame.y, len(frame)
    match rng.integers(12):
        case 0:  # a level with one row
            return frame.assign(f=np.where(np.arange(rows) == 0, "rare", frame.f))
        case 1:  # separation, or a level that does not vary
            return frame.assign(y=y.mask(frame.f == "c", y.min()))
        case 2:
            return frame.assign(x=frame.x.mask(rng.random(rows) < 0.15))
        case 3:  # aliased terms
            return frame.assign(b=np.where(frame.f == "b", "yes", "no"), d=frame.x * 2)
        case 4:
            return frame.assign(x=2000 + 1e4 * frame.x)
        case 5:
            return frame.assign(x=frame.x.mask(np.arange(rows) == 1, 40.0))
        case 6:  # nothing to model, or next to nothing
            return frame.assign(y=y.where(np.arange(rows) < rng.integers(3), y.min()))
        case 7:  # an empty cell
            return frame[(frame.f != "b") | (frame.b == "no")]
    return frame


def draw_config(seed, *, events=False):
    """A config with no `data`, and its table. The seed decides the detail and the voice in turn."""
    rng = np.random.default_rng([seed, 1])

    def sometimes(chance=0.2):
        return rng.random() < chance

    rows = int(rng.choice([10, 24, 48, 48, 84]))
    if events:
        analysis = draw_events(seed, fixed=_FIXED, rows=2 * rows)
    else:
        analysis = draw(seed, fixed=_FIXED, random=_RANDOM, rows=rows)
    frame, model = analysis.frame, dict(analysis.model)
    frame = frame.assign(t=frame.groupby("g").cumcount(), d=rng.integers(2, size=len(frame)))
    frame = _awkward(rng, frame)
    if "weights" not in model and sometimes(0.15):
        model["frequencies"], frame = "k", frame.assign(k=rng.integers(4, size=len(frame)))
    if sometimes():
        model["intervals"] = "robust"
    if sometimes(0.1):
        model["cluster"] = "h"
    if model["family"] == "gaussian" and sometimes(0.5):
        model["estimation"] = "reml"
    config = analysis.config | {"models": {"m": model}, "seed": seed, "replicates": 24}
    if sometimes():
        config["models"]["null"] = model | {"formula": model["formula"].split("~")[0] + "~ 1"}
    if sometimes(0.35):
        config["checks"] = _CHECKS[rng.integers(len(_CHECKS))]
    if sometimes(0.12):
        config["by"], frame = "half", frame.assign(half=rng.choice(["p", "q"], len(frame)))
    if sometimes(0.15):
        config["replication"] = str(rng.choice(["conditional", "unconditional"]))
    config["remedies"] = bool(sometimes(0.1))
    detail, voice = STYLES[seed % len(STYLES)]
    config["report"] = {"detail": detail, "voice": voice, "rows": bool(sometimes())}
    return config, frame


def broken_text(folder):
    """Each place where a page shows a number that is not one, with the words around it."""
    for page in sorted(folder.rglob("*.html")):
        text = re.sub(r"(?s)<(style|script|pre)\b.*?</\1>", "", page.read_text(encoding="utf-8"))
        text = text.replace("<dd>None</dd>", "")  # the answer to "Checks off"
        text = re.sub(r"(?s)<code\b.*?</code>", "code", text)
        text = re.sub(r"</(?:td|th|p|li|dd|dt|h\d|caption)>", " | ", text)
        text = re.sub(r"\s+", " ", html.unescape(re.sub(r"<[^>]*>", "", text)))
        for match in _BROKEN.finditer(text):
            yield text[max(match.start() - 70, 0) : match.end() + 40]


def tour(config, frame, folder):
    """Analyse, render, predict, freeze, and check the frozen model. Returns the report, or None
    if the table was refused with a message, and what is wrong with the text."""
    try:
        report = reportgen.analyse(config, frame, jobs=1)
    except reportgen.InputError:
        return None, []
    assert "fault in reportgen" not in str(report.to_dict())  # as a group's error would say
    report.write(folder / "report", formats="html", jobs=1)
    for model in (model for model in report.models.values() if model.has_fit):
        with suppress(reportgen.InputError):  # a level that this model's rows lack
            predicted = model.predict(frame.dropna())
            assert isinstance(predicted, pd.DataFrame) and len(predicted) == len(frame.dropna())
    frame.to_csv(folder / "data.csv", index=False)
    written, frozen = folder / "config.yaml", folder / "frozen.yaml"
    written.write_text(yaml.safe_dump(config | {"data": "data.csv"}), encoding="utf-8")
    arguments = ["freeze", str(written), "--out", str(frozen)]
    result = CliRunner().invoke(commands, arguments, catch_exceptions=False)
    assert "fault in reportgen" not in result.output, result.output
    if result.exit_code == 0:
        reportgen.analyse(frozen, frame, jobs=1).write(folder / "frozen", formats="html", jobs=1)
    faults = list(broken_text(folder))
    if "by" not in config:
        faults += contradictions(report, (folder / "report/report.html").read_text("utf-8"))
    return report, faults
