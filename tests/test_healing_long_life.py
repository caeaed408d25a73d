"""A hundred scheduled crawls of a shop whose stock rotates, prices drift and design changes."""

import random

import pytest
from homeware import BLOCK_PAGE, DETAILS, HOST, LISTS, Schedule, detail, listings, product, values


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("many", [False, True])
def test_a_long_life(seed, many):
    rng = random.Random(seed)
    designs = list(LISTS if many else DETAILS)
    rng.shuffle(designs)
    redesigns = rng.sample(range(3, 100, 3), 5)
    blocked = rng.sample([day for day in range(1, 100) if day not in redesigns], 8)
    stock, made = [product(n) for n in range(18)], 18
    url = f"{HOST}/all?from=0" if many else stock[0]["url"]
    schedule = Schedule(url, *values(stock[: 1 + many]), many=many, batch=rng.choice([1, 4]))
    design, sizes = designs.pop(), []
    for day in range(100):
        if day in redesigns:
            design = designs.pop()
        served = (
            listings(stock, design)
            if many
            else {each["url"]: detail(each, design) for each in stock}
        )
        visit = schedule.crawl(dict.fromkeys(served, BLOCK_PAGE) if day in blocked else served)
        if day in blocked:
            assert (visit.records, visit.repairs, visit.failed) == ([], [], [None]), day
        else:
            assert (visit.records, visit.failures) == (values(stock), []), day
            assert bool(visit.repairs) == (day in redesigns), day
        if day and day not in redesigns + blocked:
            assert visit.fetched == [], day
        sizes.append(len(schedule.store))
        for _ in range(rng.randrange(4)):
            stock.pop(rng.randrange(len(stock)))
            stock.insert(rng.randrange(len(stock)), product(made := made + 1))
        for each in rng.sample(stock, 6):
            each["price"] = f"${float(each['price'][1:]) * rng.uniform(0.9, 1.12):.2f}"
    assert max(sizes) < 50_000
