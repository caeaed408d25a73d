"""Where a spider's examples come from: the spider itself, or else the item class."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from types import FunctionType, ModuleType
from typing import Any
from urllib.parse import urlsplit

from itemadapter import ItemAdapter

from scrapy_exsynth.crawl.examples import Example
from scrapy_exsynth.crawl.items import fields_of
from scrapy_exsynth.crawl.syllabus import Syllabus, has_pins, records_on_class
from scrapy_exsynth.crawl.urls import domain_of, host_of
from scrapy_exsynth.errors import ExampleError

ANY_HOST = ""  # the source of examples that have no URL


class Declaration:
    """A spider's examples of one item class, by host. Raises ExampleError if there are none."""

    def __init__(self, spider: object, item_class: type) -> None:
        if not (isinstance(item_class, type) and ItemAdapter.is_item_class(item_class)):
            raise ExampleError(
                f"{item_class!r} is not a scrapy.Item, dataclass, attrs or pydantic class"
            )
        self.item_class = item_class
        self.name = item_class.__name__
        self.examples: dict[str, list[Example]] = defaultdict(list)
        for example in _examples(spider, item_class):
            self.examples[_host(example)].append(example)
        self._syllabuses: dict[str, Syllabus] = {}

    def source(self, host: str, related: Iterable[str] = ()) -> str | None:
        """The host whose examples serve `host`: itself, or one in its domain or a related one."""
        for each in (host, ANY_HOST):
            if each in self.examples:
                return each
        for each in (host, *related):
            kin = [source for source in self.examples if domain_of(source) == domain_of(each)]
            if kin:
                return each if each in kin else kin[0]
        return None

    def syllabus(self, source: str) -> Syllabus:
        """Raises ExampleError if the examples are malformed."""
        if source not in self._syllabuses:
            self._syllabuses[source] = Syllabus(self.item_class, self.examples[source])
        return self._syllabuses[source]


def item_classes(spider: object) -> list[type]:
    """The classes in the spider's examples, and those with examples that its code names."""
    classes = [example.item_class for example in _on_spider(spider)]
    spider_class = spider if isinstance(spider, type) else type(spider)
    classes += [
        value
        for value in _named_by(spider_class)
        if isinstance(value, type)
        and ItemAdapter.is_item_class(value)
        and (records_on_class(value) or has_pins(value))
    ]
    return [cls for cls in dict.fromkeys(classes) if cls]


def declarations_of(spider: object) -> dict[str, Declaration]:
    """Those that are well formed, by item name."""
    declarations = {}
    for item_class in item_classes(spider):
        with suppress(ExampleError):
            declarations[item_class.__name__] = Declaration(spider, item_class)
    return declarations


def _named_by(spider_class: type) -> list[object]:
    """The spider's attributes, and what its methods and its project's helpers mention."""
    packages = {_package(cls) for cls in spider_class.__mro__} - {"builtins", "scrapy"}
    found: list[Any] = [value for cls in spider_class.__mro__ for value in vars(cls).values()]
    seen = set()
    for value in found:
        if id(value) in seen:
            continue
        seen.add(id(value))
        if isinstance(value, dict | list | tuple):
            found += value.values() if isinstance(value, dict) else value
        elif isinstance(value, classmethod | staticmethod):
            found.append(value.__func__)
        elif isinstance(value, FunctionType):
            with suppress(ValueError):  # a variable that is not set yet
                found += [cell.cell_contents for cell in value.__closure__ or ()]
            found += _globals_named_by(value) if _package(value) in packages else ()
    return found


def _globals_named_by(function: FunctionType) -> list[object]:
    codes = [function.__code__]
    for code in codes:
        codes += [constant for constant in code.co_consts if hasattr(constant, "co_names")]
    names = [name for code in codes for name in code.co_names]
    values = [function.__globals__.get(name) for name in names]
    modules = [vars(value) for value in values if isinstance(value, ModuleType)]
    return values + [module.get(name) for module in modules for name in names]


def _package(definition: type | FunctionType) -> str:
    return (definition.__module__ or "").partition(".")[0]


def _on_spider(spider: object) -> list[Example]:
    """A spider may have an `examples` attribute that has nothing to do with us."""
    examples = getattr(spider, "examples", ())
    examples = examples if isinstance(examples, list | tuple) else [examples]
    return [example for example in examples if isinstance(example, Example)]


def _examples(spider: object, item_class: type) -> list[Example]:
    on_spider = _on_spider(spider)
    classes = {example.item_class for example in on_spider}
    if None in classes and len(classes) > 2:
        raise ExampleError("an Example with no records needs item=, to say what its page lacks")
    mine = (item_class, None) if classes <= {item_class, None} else (item_class,)
    examples = [example for example in on_spider if example.item_class in mine]
    if any(example.records for example in examples):
        return examples
    records = records_on_class(item_class)
    if records or has_pins(item_class):
        page = _example_url(item_class)
        if page is None and examples:
            raise ExampleError("give the class an example_url, as the spider has other examples")
        return [Example(page, *records or [{}], item=item_class), *examples]
    hint = f"; records that are dicts need item={item_class.__name__}" if dict in classes else ""
    raise ExampleError(
        "it has no examples; give its fields examples=[...], or give the spider "
        f"examples = [Example(url, {item_class.__name__}(...))]{hint}"
    )


def _example_url(item_class: type) -> Any:
    """Without `ClassVar`, a typed class takes it for a field, and the URL for its default."""
    field = (fields_of(item_class) or {}).get("example_url")
    return field.default() if field and field.default else getattr(item_class, "example_url", None)


def _host(example: Example) -> str:
    if example.page is None:
        return ANY_HOST
    try:
        if example.url and urlsplit(example.url).scheme:
            return host_of(example.url)
    except ValueError:
        pass
    raise ExampleError(
        "an example's page must be an absolute URL, a Request or a response, "
        f"not {example.url or example.page!r}"
    )
