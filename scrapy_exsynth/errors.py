"""The exceptions that callers may catch."""


class ExsynthError(Exception):
    """Base class of every error that this package raises."""


class ExampleError(ExsynthError):
    """The examples are malformed, whatever the page holds."""


class LearningError(ExsynthError):
    """No rule gives the examples on their page."""


class LimitError(ExsynthError):
    """A page or a job is past a documented limit."""


class PageError(ExsynthError):
    """A response is not HTML, XML or JSON."""


class UnclearValueError(ExsynthError):
    """A number or a date can be read in two ways, or not as it was learned."""


class StoreError(ExsynthError):
    """The store can't be opened, read or written."""
