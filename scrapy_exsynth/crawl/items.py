"""The kinds of item class: what their fields declare, and how to construct them."""

import dataclasses
import typing
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from typing import Any, NamedTuple

import attr
from itemadapter import ItemAdapter

from scrapy_exsynth.rules.layout import Record


class FieldInfo(NamedTuple):
    meta: Mapping[str, Any]
    argument: str | None  # its name in the constructor; None if it is set afterwards
    required: bool = False
    default: Callable[[], Any] | None = None

    def is_default(self, value: Any) -> bool:
        """A default that differs at each call, such as the time, is taken to be in place."""
        return self.default is not None and (
            (usual := self.default()) == value or usual != self.default()
        )


@lru_cache(maxsize=256)
def fields_of(cls: type) -> dict[str, FieldInfo] | None:
    """None for a class that takes any field, such as dict."""
    names = ItemAdapter.get_field_names_from_class(cls)
    if names is None:
        return None
    return {name: _field_info(cls, name) for name in names}


def _field_info(cls: Any, name: str) -> FieldInfo:
    meta = ItemAdapter.get_field_meta_from_class(cls, name)
    if field := _pydantic_fields(cls).get(name):
        return _pydantic_field_info(name, field, meta)
    if dataclasses.is_dataclass(cls):
        field = cls.__dataclass_fields__[name]
        default = _constant(field.default, dataclasses.MISSING)
        if field.default_factory is not dataclasses.MISSING:
            default = field.default_factory
        return FieldInfo(meta, name if field.init else None, default is None, default)
    if attr.has(cls):
        return _attrs_field_info(attr.fields_dict(cls)[name], meta)
    if field := getattr(cls, "__fields__", {}).get(name):  # pydantic 1
        return FieldInfo(meta, field.alias, field.required, _constant(field.default, None))
    return FieldInfo(meta, name)


def _attrs_field_info(field: Any, meta: Mapping[str, Any]) -> FieldInfo:
    default = _constant(field.default, attr.NOTHING)
    if hasattr(field.default, "takes_self"):
        default = object if field.default.takes_self else field.default.factory
    return FieldInfo(meta, field.alias if field.init else None, default is None, default)


def _constant(value: Any, missing: Any) -> Callable[[], Any] | None:
    return None if value is missing else lambda: value


def _pydantic_fields(cls: type) -> Mapping[str, Any]:
    return getattr(cls, "__pydantic_fields__", None) or getattr(cls, "model_fields", {})


def _pydantic_field_info(name: str, field: Any, meta: Mapping[str, Any]) -> FieldInfo:
    extra = field.json_schema_extra if isinstance(field.json_schema_extra, dict) else {}
    meta = {**extra, **meta, **({} if field.examples is None else {"examples": field.examples})}
    aliases = getattr(field.validation_alias, "choices", [field.validation_alias])
    argument = next((alias for alias in aliases if isinstance(alias, str)), name)
    if getattr(field, "default_factory_takes_validated_data", False):
        return FieldInfo(meta, argument, default=object)
    default = None if field.is_required() else lambda: field.get_default(call_default_factory=True)
    return FieldInfo(meta, argument, default is None, default)


def nested_class(cls: type, name: str) -> type:
    """The item class that a field's annotation mentions, or dict."""
    with suppress(NameError):  # the annotation names something that is local to a function
        return next(_item_classes(typing.get_type_hints(cls).get(name)), dict)
    return dict


def _item_classes(hint: Any) -> Iterator[type]:
    if isinstance(hint, type) and ItemAdapter.is_item_class(hint):
        yield hint
    for argument in typing.get_args(hint):
        yield from _item_classes(argument)


class Builder:
    """Makes an item from a record. `filled` gives each field's builder, if it holds items."""

    def __init__(self, cls: type, filled: Mapping[str, "Builder | None"]) -> None:
        fields = fields_of(cls) or {}
        self._names = dict.fromkeys(filled)
        self._nested = {name: builder for name, builder in filled.items() if builder}
        self._optional = {name for name, field in fields.items() if field.default}
        self._construct = _constructor(cls, tuple(filled))

    def __call__(self, record: Record) -> Any:
        """Raises whatever the class raises to refuse it. `record` is neither changed nor kept."""
        if self._nested or record.keys() != self._names.keys():
            record = {name: record.get(name) for name in self._names}
            for name, builder in self._nested.items():
                record[name] = builder._within(record[name])
        try:
            return self._construct(record)
        except Exception:  # a field that can't be None may have a default for when it is absent
            present = {k: v for k, v in record.items() if v is not None or k not in self._optional}
            if len(present) == len(record):
                raise
        return self._construct(present)

    def _within(self, value: Any) -> Any:
        if isinstance(value, list):
            return [self._within(entry) for entry in value]
        return self(value) if isinstance(value, dict) else value


@lru_cache(maxsize=256)
def _constructor(cls: Any, filled: tuple[str, ...]) -> Callable[[Record], Any]:
    """Required fields that are not `filled` start as None, for the spider to set."""
    fields = fields_of(cls)
    if fields is None or issubclass(cls, Mapping):
        return typing.cast(Callable[[Record], Any], cls)
    arguments = {name: field.argument for name, field in fields.items() if field.argument}
    blanks = {name: None for name in arguments if fields[name].required and name not in filled}
    if not blanks and all(arguments.get(name) == name for name in filled):
        return lambda record: cls(**record)
    make = _leaving_unchecked(cls, blanks) if blanks and _is_pydantic(cls) else None

    def construct(record: Record) -> Any:
        values = record if make else blanks | record
        item = (make or cls)(**{arguments[k]: v for k, v in values.items() if k in arguments})
        for name in record.keys() - arguments.keys():
            object.__setattr__(item, name, record[name])
        return item

    return construct


def _is_pydantic(cls: type) -> bool:
    return hasattr(cls, "model_construct") or hasattr(cls, "__fields__")


def _leaving_unchecked(model: Any, blanks: Mapping[str, None]) -> Callable[..., Any]:
    """A constructor for a pydantic model that validates all but the `blanks`."""
    namespace = {"__module__": model.__module__, "__annotations__": dict.fromkeys(blanks, Any)}
    lenient = type(model)(model.__name__, (model,), {**namespace, **blanks})

    def make(**values: Any) -> Any:
        item = lenient(**values)
        object.__setattr__(item, "__class__", model)
        return item

    return make
