"""Parsing of YAML into JSON values, within the limits on aliases and nesting."""

from typing import Any

import yaml

from evtui import limits, values
from evtui.values import Json

_Loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_TYPED_SCALARS = ("int", "float", "bool", "null")


class YamlError(ValueError):
    def __init__(self, problem: str, line: int = 1) -> None:
        super().__init__(problem)
        self.line = line


def documents(text: str) -> list[tuple[int, Json]]:
    """Returns each document with the number of its first line. Raises YamlError."""
    if len(text) > limits.YAML_SIZE:
        raise YamlError(f"larger than the limit of {limits.YAML_SIZE // limits.MIB} MiB for YAML")
    try:
        _check_depth(text)
        nodes = list(yaml.compose_all(text, _Loader))
        converter = _Converter()
        return [(node.start_mark.line + 1, converter.value(node, 0)) for node in nodes]
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in str(error.problem):
            raise YamlError(str(values.too_deep())) from None
        raise YamlError(
            f"not YAML: {error.problem}", error.problem_mark.line + 1 if error.problem_mark else 1
        ) from None
    except yaml.YAMLError as error:
        raise YamlError(f"not YAML: {str(error).splitlines()[0]}") from None


def _check_depth(text: str) -> None:
    """Enforces the nesting limit before composing, which recurses in C."""
    depth = 0
    for event in yaml.parse(text, _Loader):
        depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
        if depth > limits.JSON_DEPTH:
            raise YamlError(str(values.too_deep()))


class _Converter:
    def __init__(self) -> None:
        self._nodes = self._characters = 0
        self._scalars: Any = yaml.SafeLoader("")

    def value(self, node: yaml.Node, depth: int) -> Json:
        self._nodes += 1
        if self._nodes > limits.YAML_NODES or self._characters > limits.RECORD_SIZE:
            raise YamlError(
                f"its aliases expand past the limit of {limits.YAML_NODES:,} values or one record's size"
            )
        if depth > limits.JSON_DEPTH:
            raise YamlError(str(values.too_deep()))
        if isinstance(node, yaml.SequenceNode):
            return [self.value(item, depth + 1) for item in node.value]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, depth)
        self._characters += len(node.value)
        return self._scalar(node)

    def _scalar(self, node: yaml.Node) -> Json:
        if node.tag.rpartition(":")[2] in _TYPED_SCALARS:
            try:
                value = self._scalars.construct_object(node)
            except (ValueError, KeyError, IndexError):
                pass
            else:
                if not isinstance(value, int) or abs(value) < 1 << 63:
                    return value
        return node.value.encode(errors="replace").decode()

    def _mapping(self, node: yaml.Node, depth: int) -> Json:
        fields: values.Object = {}
        for key_node, value_node in node.value:
            key, value = values.as_text(self.value(key_node, depth + 1)), self.value(value_node, depth + 1)
            if key == "<<":
                parents = value if isinstance(value, list) else [value]
                for inherited in parents:
                    if isinstance(inherited, dict):
                        fields = inherited | fields
            elif isinstance(value, dict) and isinstance(fields.get(key), dict):
                # The ACM spec's own goal card has `metadata` twice, with the ID in the first.
                fields[key] |= value
            else:
                fields[key] = value
        return fields
