from pathlib import Path

import pytest

from reportgen.config import load_config
from reportgen.data import load_dataset, starter_config
from reportgen.errors import InputError
from reportgen.model.study import prepare

EXAMPLES = sorted((Path(__file__).parents[2] / "examples" / "data").glob("*.csv"))


def study_from_starter(data, folder):
    (folder / "a.yaml").write_text(starter_config(data, folder), encoding="utf-8")
    config = load_config(folder / "a.yaml")
    return config, prepare(config, load_dataset(config))


@pytest.mark.parametrize("data", EXAMPLES, ids=lambda path: path.stem)
def test_starter_is_valid_for_each_example(data, tmp_path):
    config, study = study_from_starter(data, tmp_path)
    assert list(study.models) == list(config.models)
    assert not Path(config.data.path).is_absolute()


def test_starter_avoids_awkward_columns(tmp_path):
    rows = (f"{n};R{n};{n * 7 % 5},5;{n or 'oops'};;{'yes' if n % 3 else 'no'}" for n in range(60))
    data = tmp_path / "it's #1: {a}.csv"
    data.write_text("id;name;Temp: max #1;bad;empty;was seen\n" + "\n".join(rows))
    config, _ = study_from_starter(data, tmp_path)
    assert config.models["binomial"].formula == "`was seen` ~ `Temp: max #1`"


def test_no_possible_response(tmp_path):
    (tmp_path / "d.csv").write_text("a,b\nx,p\ny,q\nz,r\n")
    with pytest.raises(InputError, match="No column could be a response"):
        starter_config(tmp_path / "d.csv", tmp_path)
