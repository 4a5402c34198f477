"""Formats that store types of their own: Parquet, Stata, SPSS, SAS and RDS."""

import importlib
import io
import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from reportgen.data.compression import check_bytes
from reportgen.data.frames import frame_table
from reportgen.data.precision import untruncated
from reportgen.data.table import RawTable, Request, Source, check_size, tidy


def import_extra(module: str, extra: str, source: Source) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise source.error(
            f"Reading this needs the `{extra}` extra, which is not installed.",
            f"In reportgen's folder, run: pip install '.[{extra}]'",
        ) from None


def read_parquet(content: bytes, request: Request, name: str) -> RawTable:
    source = Source(name, "record")
    file = import_extra("pyarrow.parquet", "parquet", source).ParquetFile(io.BytesIO(content))
    stored = file.schema_arrow.names
    header = ["" if name.startswith("__index_level_") else tidy(name) for name in stored]
    wanted = [stored[position] for position in request.positions(header, source).values()]
    check_size(file.metadata.num_rows, len(wanted), source)
    groups = map(file.metadata.row_group, range(file.num_row_groups))
    chunks = (group.column(index) for group in groups for index in range(group.num_columns))
    sizes = (chunk.total_uncompressed_size for chunk in chunks if chunk.path_in_schema in wanted)
    check_bytes(sum(sizes), source)
    frame = file.read(wanted).to_pandas(
        ignore_metadata=True, date_as_object=False, integer_object_nulls=True
    )
    return replace(frame_table(frame, request, source), header=header)


def read_stata(content: bytes, request: Request, name: str) -> RawTable:
    return _read_labelled("read_dta", content, request, name)


def read_spss(content: bytes, request: Request, name: str) -> RawTable:
    return _read_labelled("read_sav", content, request, name)


def read_sas(content: bytes, request: Request, name: str) -> RawTable:
    function = "read_xport" if content.startswith(b"HEADER RECORD") else "read_sas7bdat"
    return _read_labelled(function, content, request, name)


def _read_labelled(function: str, content: bytes, request: Request, name: str) -> RawTable:
    source = Source(name, "record")
    read = getattr(import_extra("pyreadstat", "stats-files", source), function)
    encoding = request.spec.encoding
    _, about = read(io.BytesIO(content), metadataonly=True, encoding=encoding)
    header = [tidy(column) for column in about.column_names]
    wanted = [about.column_names[index] for index in request.positions(header, source).values()]
    check_size(about.number_rows or 0, len(wanted), source)
    frame, about = read(io.BytesIO(content), usecols=wanted, encoding=encoding)
    for column in frame.select_dtypes(float):
        width = about.variable_storage_width[column]
        if about.readstat_variable_types[column] == "float":
            frame[column] = frame[column].astype(np.float32)
        elif function in ("read_xport", "read_sas7bdat") and width < 8:
            frame[column] = untruncated(frame[column].to_numpy(), width)
    labels = {tidy(column): labels for column, labels in about.variable_value_labels.items()}
    return replace(frame_table(frame, request, source), header=header, value_labels=labels)


def read_rds(content: bytes, request: Request, name: str) -> RawTable:
    source = Source(name, "record")
    rdata = import_extra("rdata", "stats-files", source)
    value_labels: dict[str, dict[Any, str]] = {}

    def data_frame(columns: Any, attributes: Any) -> pd.DataFrame:
        vectors = {}
        for column, values in columns.items():
            if isinstance(values, tuple):
                values, value_labels[tidy(column)] = values
            # scale() leaves a matrix of one column. Wider ones, and lists, are no use to a formula.
            if hasattr(values, "shape") and values.shape[1:] in ((), (1,)):
                vectors[column] = _vector(values)
        return rdata.conversion.dataframe_constructor(vectors, attributes)

    constructors = {
        **rdata.conversion.DEFAULT_CLASS_MAP,
        "data.frame": data_frame,
        "Date": lambda days, _: pd.to_datetime(pd.array(days, "Float64"), unit="D"),
        "POSIXct": lambda seconds, _: pd.to_datetime(pd.array(seconds, "Float64"), unit="s"),
        "integer64": _integer64,
        "haven_labelled": _labelled,
    }
    with warnings.catch_warnings():
        # A tibble is read as the data frame that it also is, with a warning for each other class.
        warnings.simplefilter("ignore", UserWarning)
        parsed = rdata.parser.parse_data(content, extension=".rds")
        frame = rdata.conversion.convert(
            parsed, constructors, default_encoding=request.spec.encoding
        )
    if not isinstance(frame, pd.DataFrame):
        raise source.error(
            "The file does not hold a data frame.", "In R, use saveRDS(as.data.frame(x), file)."
        )
    return replace(frame_table(frame, request, source), value_labels=value_labels)


def _vector(values: Any) -> Any:
    """Without the names or second dimension that R may keep on a column."""
    values = values.values if hasattr(values, "coords") else values
    return values[:, 0] if values.ndim == 2 else values


def _integer64(values: Any, attributes: Any) -> Any:
    """data.table's long integers are stored as the bits of doubles."""
    integers = np.asarray(values, float).view(np.int64)
    return pd.arrays.IntegerArray(integers, integers == np.iinfo(np.int64).min)


def _labelled(values: Any, attributes: Any) -> tuple[Any, dict[Any, str]]:
    """A column that haven imported into R, and its value labels."""
    labels = attributes.get("labels")
    if labels is None:
        return values, {}
    return values, dict(zip(labels.values.tolist(), labels["dim_0"].values.tolist(), strict=True))
