"""Limits of size. Each is checked before the memory that it guards is taken."""

STATES = 32_000
"""States of one feature."""

BINS = 500
"""Bins of one feature."""

CLASSES = 10_000
"""Distinct labels."""

UNIQUE_LABELS = 64
"""Distinct labels, where nearly every row has its own."""

ENSEMBLE_CLASSES = 1_000
"""Distinct labels for AutoBayes, each of whose entries holds a score for every class."""

PAIRED_FEATURES = 5_000
"""Features of a model that looks at every pair of them."""

TABLE_CELLS = 2**24
"""Cells of one probability table."""

MODEL_CELLS = 2**25
"""Cells of all the tables of one model."""

ROW_SCORES = 2**28
"""Rows times classes, for a method that holds a score for each."""

ELIMINATION_CELLS = 2**25
"""Cells of the intermediate factors of one row, at eight bytes each."""

EFFECT_CELLS = 2**23
"""Entries of a network's effects, over every subset of each family."""

SQL_ENTRIES = 2**18
"""Table entries that one query spells out."""

SQL_COLUMNS = 2_000
"""Values that one query holds for a row at a time; SQLite allows no more."""

REPORT_ENTRIES = 2**21
"""Entries of the tables that a report shows, and of those that it runs."""

REPORT_PRODUCTS = 2**24
"""Products of one update of a report's bars."""

JOINT_STATES = 2**20
"""Joint states of the variables of one query."""

SEARCHED_TABLES = 2**25
"""Tables that the search for an ensemble's most probable states may visit."""

MIXED_STATES = 2**18
"""Joint states of the missing categories that the numbers of one row depend on, over its groups."""

FILE_BYTES = 2**31
"""Size of a saved model, unpacked."""

MANIFEST_BYTES = 2**25
"""Size of the JSON part of a saved model."""

NETWORK_FILE_BYTES = 2**27
"""Size of a BIF, XMLBIF, XDSL or NET file."""

XML_DEPTH = 100
"""Levels of nesting in an XMLBIF or XDSL file."""

GIVEN_STATES = 2**15 - 1
"""States of one node of a network that is given rather than learnt."""

GIVEN_PARENTS = 63
"""Parents of one node of a given network."""
