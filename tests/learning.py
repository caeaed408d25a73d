"""Small pages, and a way to learn from the first and read the rest."""

from scrapy.http import HtmlResponse

from scrapy_exsynth import Example, learn

NAMES = ["Birch Bowl", "Cedar Comb", "Elm Easel", "Fir Flute", "Oak Oar", "Pine Peg", "Yew Yoke"]
PRICES = ["$4.50", "$17.25", "$62.00", "$9.99", "$31.40", "$2.75", "$48.10"]
GOODS = [{"name": name, "price": price} for name, price in zip(NAMES, PRICES, strict=True)]


def page(body, path="", head=""):
    html = (
        f"<html><head><title>Woodshop</title>{head}</head><body>"
        '<nav><a href="/">Home</a> <a href="/cart">Basket <b>$0.00</b></a></nav>'
        f"{body}<footer><p>Free post over $25.00</p></footer></body></html>"
    )
    return HtmlResponse(f"https://wood.example/{path}", body=html, encoding="utf-8")


def each(template, records=GOODS):
    return "".join(template.format(n=n, **record) for n, record in enumerate(records))


def read_list(body, *records, **options):
    """All the records of the page that shows the examples."""
    response = page(body)
    return learn(Example(response, *records, **options)).extract(response)


def read_pages(bodies, record, *, evidence=True):
    """The one record of each page, from an example on the first."""
    pages = [page(body, f"p/{n}") for n, body in enumerate(bodies)]
    wrapper = learn(Example(pages[0], record, many=False), unlabelled=pages[1:] if evidence else ())
    return [next(iter(wrapper.extract(response)), None) for response in pages]


def column(records, field):
    return [record and record[field] for record in records]
