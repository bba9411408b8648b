"""The reference page of the options: `python -m parser.config.reference > docs/options.md`."""

from typing import Any

from parser.config.files import format_range, format_value, load_config
from parser.config.registry import BUILT_IN
from parser.config.schema import Config, conditions_of, section_started_by

HEAD = """# Options

Every option can be set in a [config](configs.md) or with `--set`. A [space](spaces.md) can search any but
`keep_vectors`.
The defaults shown are those of the config `default`. An option with a condition has no effect, and is
neither sampled nor logged, where the condition does not hold.

This page is generated from the config schema: `python -m parser.config.reference > docs/options.md`.
"""
TABLE_HEAD = "| Option | Default | Meaning | Condition |\n| --- | --- | --- | --- |"


def reference_page() -> str:
    lines, properties = [HEAD.rstrip()], Config.model_json_schema()["properties"]
    for key, value in load_config("default").model_dump(mode="json").items():
        if section := section_started_by(key):
            lines.append(f"\n## {section}\n\n{TABLE_HEAD}")
        choices = BUILT_IN.get(key) or properties[key].get("enum")
        meaning = properties[key]["description"] + (f". One of {_listed(choices)}" if choices else "")
        condition = ", or else ".join(
            "; ".join(f"`{other}`: {_listed(values)}" for other, values in each.items())
            for each in conditions_of(key)
        )
        lines.append(f"| `{key}` | `{format_value(value)}` | {meaning} | {condition} |")
    return "\n".join(lines)


def _listed(values: list[Any]) -> str:
    return format_range(values) or ", ".join(f"`{format_value(value)}`" for value in values)


if __name__ == "__main__":
    print(reference_page())
