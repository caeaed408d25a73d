"""What each sign adds to a candidate's log-odds. evidence.py measures the signs.

The weights are a conditional logit model, fitted to real redesigns of news, recipe and court
sites. Those for amounts, labels, margins, hidden text and the old rules are set by judgement.
"""

WEIGHTS = {
    # The odds before any evidence
    "single": 0.0,
    "series": -4.4,  # a field with many values
    "column": -2.5,
    "entries": 2.0,  # for each e-fold in a series' length
    "gaps": -11.7,  # records that the column lacks
    # The kind of value
    "length": -4.1,
    "digits": -5.1,
    "capitals": -1.9,
    "sentence": -2.4,
    "date": 5.0,
    "not date": -0.5,
    "symbol": 2.5,  # a currency or per cent sign
    "no symbol": -2.0,
    "shape": 0.7,
    "code": 2.5,  # the one pattern that values have kept to
    "not code": -2.0,
    "address": 2.7,  # a URL with the usual words
    "vocabulary": 4.1,
    "variety": -2.4,
    "captioned": -2.9,  # it is a label, or includes its own
    # Remembered values
    "changed": -5.3,  # the page is known, so its value should be
    "same": 5.1,
    "near": 5.4,
    "very near": 2.1,
    "within": 2.2,  # one value has all the words of the other
    "changed short": -3.7,
    "same short": 6.4,
    "same amount": 3.0,
    "recall": 6.6,
    "precision": 2.9,
    "same entries": 1.0,
    "same records": 6.3,
    "known value": 1.5,  # from another page
    "another's": -6.0,  # a value of another field
    "furniture": -3.1,  # text that the old page had elsewhere
    # The old rules, and the page's metadata
    "current": 2.5,
    "spare": 2.0,
    "echo": 6.1,
    "no echo": -2.7,
    "named echo": 5.3,
    "no named echo": -2.7,
    "echo here": 2.8,
    # Labels
    "marked label": 6.5,
    "label": 1.4,  # only the text before it
    "field name label": 3.0,
    "other label": -4.0,
    "new label": -4.5,  # it used to have none
    "known label": -3.0,  # one that the old page had for something else
    "other amount": -6.0,  # a regular price, a saving, a fee
    "heading": 0.3,
    # Markup and place
    "names": 0.8,
    "context": 0.3,
    "field name": 2.5,
    "tag": 1.8,
    "main heading": 1.7,
    "other heading": -0.6,
    "source": -0.7,  # another attribute
    "part": -3.1,
    "link": -1.1,
    "hidden": -1.5,
    "margin": -4.0,
    "struck": -12.0,
    "replaces": 3.0,  # beside a struck-out amount
    "moved": -0.1,
    "far": -0.4,
    "later": -1.2,  # not the first of its kind
}

# Signs that the candidate has a value which the field has had
REMEMBERED = (
    "very near",
    "same short",
    "same amount",
    "recall",
    "same records",
    "known value",
    "echo",
)
# Signs that say outright that it is the field
NAMING = (
    "same",
    "same amount",
    "recall",
    "same records",
    "echo",
    "named echo",
    "marked label",
    "field name",
    "field name label",
    "main heading",
    "replaces",
)
# Signs that say more than that it could be
IDENTIFYING = (*NAMING, "very near", "spare", "label", "names")

# For the account of a repair
REASONS = {
    "same": "it has the remembered value",
    "same amount": "it has the remembered value",
    "same records": "it has remembered values",
    "recall": "it has the remembered values",
    "very near": "it is near the remembered value",
    "replaces": "it stands beside a struck-out amount",
    "known value": "it has a value seen before",
    "echo": "the page's metadata repeats it, as before",
    "named echo": "the page's metadata names it",
    "spare": "a spare rule agrees",
    "marked label": "it has the same label",
    "label": "it has the same label",
    "field name label": "its label names the field",
    "field name": "its markup names the field",
    "names": "its markup has the same names",
    "main heading": "it is the main heading, as before",
    "code": "it has the usual shape",
    "shape": "it has the usual shape",
    "date": "it has the usual shape",
}
