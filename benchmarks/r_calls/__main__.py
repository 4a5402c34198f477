"""Runs each case's printed code in R, and compares the fits: python -m benchmarks.r_calls [WORD]

It needs Rscript on PATH, with glmmTMB and jsonlite. A case whose package R lacks (ordinal, coxme,
readxl, haven or nanoparquet) is skipped. Add cases in cases.py.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.r_calls.cases import CASES, Case
from reportgen.engine.fitting import fit_model
from reportgen.engine.fitting.fitted import Fitted
from reportgen.engine.model.study import prepare
from reportgen.inference.coefficients import coefficients
from reportgen.inputs.config import load_config
from reportgen.inputs.data import load_dataset, load_groups
from reportgen.r.printing.glmmtmb import glmmtmb_call, glmmtmb_data
from reportgen.r.printing.mgcv import mgcv_call
from reportgen.r.printing.survival import survival_call

SCRIPT = Path(__file__).parents[1] / "peer" / "calls.R"
LOG_LIKELIHOOD_TOLERANCE = 1e-3
ESTIMATE_TOLERANCE = 0.02  # standard errors
R_PARTS = {"mean": "beta", "zero": "betazi", "dispersion": "betadisp", "threshold": "alpha"}


def write_case(case: Case, folder: Path) -> Fitted:
    """Saves the data and the printed code, and fits the model here."""
    folder.mkdir()
    data = {"path": str(case.file(folder)), **case.data}
    model = {"formula": case.formula, "family": "poisson", **case.model}
    if model["family"] != "ordinal":
        model["quadrature"] = 1  # glmmTMB has no other
    config = load_config({"data": data, "by": case.by, "models": {"model": model}})
    dataset = [*load_groups(config).values()][-1] if case.by else load_dataset(config)
    study = prepare(config, dataset)
    fitted = fit_model(study.models["model"])
    (folder / "read.R").write_text(case.read or glmmtmb_data(fitted.model, study), "utf-8")
    call = mgcv_call(fitted.model, study) or glmmtmb_call(fitted.model, study, fitted)
    call = call or survival_call(fitted.model, study)
    (folder / "call.R").write_text(call or 'stop("no call is printed")', "utf-8")
    return fitted


def gaps(fitted: Fitted, found: dict) -> tuple[float, float]:
    """In the log-likelihood, and the largest among the estimates in standard errors."""
    if "error" in found:
        raise ValueError(found["error"][0])
    if "se.fit" in found:  # gam() defines its likelihood otherwise, so the rows' fits are compared
        link = fitted.predictors.m[0, np.argsort(fitted.model.frame.index)]
        return 0.0, float(np.linalg.norm(link - found["fit"]) / np.linalg.norm(found["se.fit"]))
    if "survival" in found:  # the printed code has counted the rows
        ours = [each for each in coefficients(fitted) if each.part == "mean"]
        pairs = zip(ours, found["estimates"]["beta"], strict=True)
        errors = [abs(each.estimate - r) / each.std_error for each, r in pairs]
        return abs(fitted.fit.log_likelihood - found["log_likelihood"][0]), max(errors, default=0)
    sizes = len(fitted.model.frame), fitted.structure.size
    if sizes != (theirs := (*found["n"], *found["parameters"])):
        raise ValueError(f"rows and parameters are {sizes} here and {theirs} in R")
    estimates = {part: iter(found["estimates"].get(name, ())) for part, name in R_PARTS.items()}
    pairs = [(each, next(estimates[each.part])) for each in coefficients(fitted)]
    errors = [abs(each.estimate - r) / each.std_error for each, r in pairs if not each.unbounded]
    difference = fitted.fit.log_likelihood - np.array(found["log_likelihood"], float)[0]
    if fitted.model.restricted:  # which R scales otherwise, and the report does not print
        return 0.0, max(errors)
    if fitted.model.family.on_log_scale:
        y = fitted.model.response.values
        difference += np.log(y[y > 0]).sum()
    return abs(difference), max(errors, default=0)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", default=[""], help="run the cases so named")
    words = parser.parse_args().words
    cases = {name: case for name, case in CASES.items() if any(word in name for word in words)}
    agreed, failed = [], 0
    with tempfile.TemporaryDirectory() as scratch:
        folders = {name: Path(scratch, str(index)) for index, name in enumerate(cases)}
        fits = {name: write_case(cases[name], folder) for name, folder in folders.items()}
        subprocess.run(["Rscript", SCRIPT, scratch], check=True)
        for name, folder in folders.items():
            found = json.loads((folder / "fit.json").read_text("utf-8"))
            if found.get("skipped") == [True] or found.get("error") == ["no call is printed"]:
                print(f"skipped  {name}: {found['error'][0]}")
                continue
            try:
                likelihood, estimates = gaps(fits[name], found)
                if "estimates differ a little" in (folder / "call.R").read_text("utf-8"):
                    print(f"says so  {name}: {estimates:.2g} SE")
                    continue
                if not (likelihood < LOG_LIKELIHOOD_TOLERANCE and estimates < ESTIMATE_TOLERANCE):
                    raise ValueError(f"log-likelihood by {likelihood:.2g}, {estimates:.2g} SE")
                agreed.append((likelihood, estimates))
            except ValueError as error:
                failed += 1
                print(f"DIFFERS  {name}: {error}\n{(folder / 'call.R').read_text('utf-8')}\n")
    likelihood, estimates = np.max([(0, 0), *agreed], axis=0)
    print(f"{len(agreed)} of {len(cases)} agree, to {likelihood:.1g} in the log-likelihood", end="")
    print(f" and {estimates:.1g} standard errors in the estimates.")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
