"""Code and templates know a family by its traits, so a new one needs only its table entries."""

import ast
import re
from pathlib import Path

import pytest

from reportgen.app.verification.statsmodels_families import IN_STATSMODELS
from reportgen.core.families import ALIASES, FAMILY_SPECS
from reportgen.engine.families import FAMILIES
from reportgen.engine.families.advice import ALTERNATIVES, alternatives_to
from reportgen.engine.families.base import CountFamily
from reportgen.engine.families.binomial import Trials
from reportgen.inputs.config import ModelSpec
from reportgen.r.glmmtmb_families import GLMMTMB_FAMILIES
from tests.families import twins

ROOT = Path(__file__).parents[2]
NAMES = FAMILIES.keys() - {"exponential"}  # which is also a spatial covariance
MAY_NAME = {
    "core/families.py": "defines the names",
    "r/glmmtmb_families.py": "gives glmmTMB's names",
    "app/verification/statsmodels_families.py": "gives statsmodels' models",
    "analysis/remedies/budget.py": "knows which are slow to fit",
    "analysis/proposal.py": "chooses the first families to try",
    "app/interop/foreign_glm.py": "translates statsmodels' families",
    "app/interop/foreign_models.py": "translates statsmodels' classes",
    "app/interop/foreign_survival.py": "translates statsmodels' partial likelihoods",
    "app/verification/survival_twin.py": "gives scipy's distributions",
    "app/interop/kept_terms.py": "builds a formula's columns, for which any family will do",
    "app/interop/statsmodels_analysis.py": "builds a response, for which any family will do",
    "r/survreg_families.py": "gives survreg's names",
    "r/printing/mgcv.py": "gives mgcv's names",
    "r/printing/starts.py": "glmmTMB calls its coefficients beta",
    "r/reading/families.py": "translates R's names",
    "r/reading/functions.py": "gives the default families of R's functions",
}


def test_no_module_outside_families_spells_a_name():
    package, places = ROOT / "reportgen", []
    for path in package.rglob("*.py"):
        name = path.relative_to(package).as_posix()
        if not name.startswith("engine/families/") and name not in MAY_NAME:
            constants = (
                n for n in ast.walk(ast.parse(path.read_text())) if type(n) is ast.Constant
            )
            places += [f"{name}:{node.lineno}" for node in constants if node.value in NAMES]
    assert not places


def test_no_template_spells_a_name():
    names = "|".join(NAMES)
    spelt = re.compile(rf"""["']({names})["']|<code>(family: )?({names})</code>""")
    templates = list((ROOT / "templates").rglob("*.html"))
    assert templates
    assert not [path.name for path in templates if spelt.search(path.read_text())]


@pytest.mark.parametrize("name", FAMILY_SPECS)
def test_a_family_has_every_required_entry(name):
    assert name in FAMILIES, f"Add {name}'s class to _REGISTRY in engine/families/__init__.py."
    has_twin = hasattr(twins, name) or FAMILIES[name].ordered or FAMILY_SPECS[name].baseline
    assert has_twin, f"Add a function {name}() to tests/families/twins.py."
    documented = f"| `{name}`" in (ROOT / "docs/config.md").read_text()
    assert documented, f"Add a row for {name} to the table of families in docs/config.md."


@pytest.mark.parametrize("family", FAMILIES.values(), ids=FAMILIES)
def test_a_familys_spec_and_mathematics_agree(family):
    assert family.counts == isinstance(family, CountFamily), "Counts need a CountFamily."
    assert family.has_trials == isinstance(family, Trials), "Trials need the Trials class."
    wider, *others = alternatives_to(family)
    nested = family.simpler, family.special_case, family.shape_limit
    relatives = {*wider, *others, *nested, family.spec.for_hurdle} - {None}
    assert relatives <= FAMILIES.keys() - {family.name}


def test_the_optional_tables_name_known_families():
    assert not {*ALTERNATIVES, *GLMMTMB_FAMILIES, *IN_STATSMODELS} - FAMILY_SPECS.keys()
    assert not FAMILY_SPECS.keys() & ALIASES.keys()


def test_a_config_takes_glmmtmbs_names():
    for name, in_r in GLMMTMB_FAMILIES.items():
        for spelling in filter(None, in_r) if not FAMILIES[name].on_log_scale else ():
            assert ModelSpec(formula="y ~ x", family=spelling).family == name
