"""A config as text that means the same when a PDF viewer wraps it, or drops its indentation."""

import textwrap
from collections.abc import Mapping
from typing import Any

import yaml

_LONGEST_PLAIN_TEXT = 60


class _Dumper(yaml.SafeDumper):
    """A long text is quoted, since only then may it go on at any indentation."""

    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
        quoted = "\n" in value or len(value) > _LONGEST_PLAIN_TEXT
        return super().represent_scalar(tag, value, '"' if quoted else style)


_Dumper.add_multi_representer(dict, _Dumper.represent_dict)


def to_yaml(config: Mapping[str, Any]) -> str:
    """In YAML's flow style, without the keys that have no value."""
    lines = []
    for key, value in _filled(config).items():
        if isinstance(value, Mapping) and all(isinstance(own, Mapping) for own in value.values()):
            entries = (textwrap.indent(_entry(*each), "  ") + "," for each in value.items())
            lines += [f"{key}: {{", *entries, "}"]
        else:
            lines.append(_entry(key, value))
    return "\n".join(lines)


def _entry(key: str, value: Any) -> str:
    options: dict[str, Any] = {"sort_keys": False, "allow_unicode": True, "width": 72}
    return yaml.dump({key: value}, Dumper=_Dumper, default_flow_style=True, **options).strip()[1:-1]


def _filled(value: Any) -> Any:
    if not isinstance(value, Mapping):
        return value
    return {key: _filled(item) for key, item in value.items() if item not in (None, "", [], {})}
