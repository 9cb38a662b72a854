"""Score classifiers on a directory of tables.

    python benchmarks/accuracy.py DIRECTORY --models AutoBayes TAN TAN:conditional catboost forest
    python benchmarks/accuracy.py DIRECTORY --protocol split --models TAN:conditional ebm lightgbm

Each table is a .csv or .csv.gz file with a header and the class in its last column. A schema.json
in the directory, of the form {"name": {"file": "name.csv", "numeric": ["column", ...]}}, limits the
run to its tables and says which columns are numbers. Without one, pandas decides.

With `--protocol folds` the folds are StratifiedKFold(5, shuffle=True, random_state=0), and scores
are over the pooled held-out predictions. With `--protocol split` a stratified quarter is held out,
by train_test_split with random_state=0. Everything is learnt from the training rows alone.

A score such as `log_loss_60` is that of the same fitted models with 60% of the test values emptied.
`seconds` is fit plus predict over all folds. Every model has its defaults, but for EBM's
`outer_bags=4`. EBM, LightGBM and CatBoost are told which columns are categories; the forest gets
one-hot coding and medians.
"""

import argparse
import json
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedKFold, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder

import bnclassify as bn

OWN_MODELS = [name for name in bn.__all__ if hasattr(getattr(bn, name), "report")]
VARIANTS = {"conditional": {"parameters": "conditional"}, "unbinned": {"bins": None}}
OWN_MODELS += [f"{n}:{v}" for v in VARIANTS for n in ("NaiveBayes", "TAN", "KDB", "BeliefNetwork")]
VARIANTS["rows"] = {"store_rows": True}
OWN_MODELS += ["AutoBayes:rows"]
PEERS = ["catboost", "lightgbm", "ebm", "forest"]
MIN_ROWS = 50
BLANKED = {"folds": (0.3,), "split": (0.1, 0.6)}


def read_tables(directory, names):
    """Yield the name, the features and the class codes of each table."""
    listing = directory / "schema.json"
    if listing.exists():
        entries = json.loads(listing.read_text("utf-8"))
    else:
        entries = {
            path.name.split(".csv")[0]: {"file": path.name} for path in directory.glob("*.csv*")
        }
    if not entries or set(names or ()) - set(entries):
        raise SystemExit(f"The tables in {directory} are: {', '.join(sorted(entries)) or 'none'}.")
    for name in names or sorted(entries):
        numeric = entries[name].get("numeric")
        as_written = {"dtype": str, "keep_default_na": False, "na_values": [""]}
        table = pd.read_csv(
            directory / entries[name]["file"], **({} if numeric is None else as_written)
        )
        table = table.astype(dict.fromkeys(numeric or (), float))
        if len(table) >= MIN_ROWS:
            yield name, table.iloc[:, :-1], pd.factorize(table.iloc[:, -1], sort=True)[0]


def build(name, X):
    """Return a model, set up for the columns of X as its own users would."""
    text = list(X.select_dtypes(exclude="number"))
    if name in OWN_MODELS:
        kind, _, variant = name.partition(":")
        selected = VARIANTS.get(variant, {})
        return getattr(bn, kind)(categorical_features=text, verbose=False, **selected)
    if name == "catboost":
        from catboost import CatBoostClassifier

        # It takes no missing value in a category.
        filled = FunctionTransformer(lambda X: X.fillna(dict.fromkeys(text, "")))
        quiet = {"verbose": 0, "allow_writing_files": False}
        return make_pipeline(filled, CatBoostClassifier(cat_features=text, random_seed=0, **quiet))
    if name == "lightgbm":
        from lightgbm import LGBMClassifier

        # It refuses punctuation in the names of columns.
        typed = FunctionTransformer(
            lambda X: X.astype(dict.fromkeys(text, "category")).set_axis(range(X.shape[1]), axis=1)
        )
        return make_pipeline(typed, LGBMClassifier(verbose=-1, random_state=0))
    if name == "ebm":
        from interpret.glassbox import ExplainableBoostingClassifier

        kinds = ["nominal" if column in text else "auto" for column in X]
        return ExplainableBoostingClassifier(feature_types=kinds, outer_bags=4, n_jobs=-1)
    filler = SimpleImputer(strategy="median", keep_empty_features=True)
    coder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    columns = make_column_transformer((coder, text), remainder=filler)
    return make_pipeline(columns, RandomForestClassifier(n_jobs=-1, random_state=0))


def mask_values(X, share):
    """Return a table with a share of its values emptied."""
    return X.mask(np.random.default_rng(0).random(X.shape) < share)


def split_rows(protocol, X, y):
    """Yield the training rows, the test rows, and the test table as it is and then blanked."""
    if protocol == "split":
        train, test = train_test_split(
            np.arange(len(y)), test_size=0.25, random_state=0, stratify=y
        )
        yield train, test, [mask_values(X.iloc[test], share) for share in (0, *BLANKED[protocol])]
        return
    tables = [mask_values(X, share) for share in (0, *BLANKED[protocol])]
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
        yield train, test, [table.iloc[test] for table in tables]


def evaluate(name, protocol, X, y):
    """Return the scores of one model on one table, and its held-out labels and probabilities."""
    shares = np.zeros((1 + len(BLANKED[protocol]), len(y), y.max() + 1))
    tested, seconds = np.zeros(len(y), bool), 0.0
    for train, test, tables in split_rows(protocol, X, y):
        model, start = build(name, X), time.perf_counter()
        model.fit(X.iloc[train], y[train])
        cells, tested[test] = np.ix_(test, np.asarray(model.classes_, int)), True
        shares[0][cells] = model.predict_proba(tables[0])
        seconds += time.perf_counter() - start
        for out, table in zip(shares[1:], tables[1:], strict=True):
            out[cells] = model.predict_proba(table)
    y, shares = y[tested], shares[:, tested]
    truth = np.eye(shares.shape[-1])[y]
    scores = {
        "brier": ((shares[0] - truth) ** 2).sum(axis=1).mean(),
        "auc": np.mean([roc_auc_score(y == label, shares[0][:, label]) for label in np.unique(y)]),
    }
    suffixes = ["", *(f"_{100 * share:.0f}" for share in BLANKED[protocol])]
    for suffix, said in zip(suffixes, shares, strict=True):
        scores["log_loss" + suffix] = -np.log(said[truth == 1].clip(1e-15)).mean()
        scores["error" + suffix] = (said.argmax(axis=1) != y).mean()
    return scores | {"seconds": seconds}, (y, (shares[0], shares[-1]))


def warm_up(name):
    """Load or compile the kernels, so that the first table is not charged for them."""
    X, y = bn.datasets.load_credit()
    X = X.astype(dict.fromkeys(X.select_dtypes("category"), str))  # as in the tables from CSV
    X = X.sample(20_000, replace=True, random_state=0) if name != "FullBayes" else X.iloc[:, :3]
    build(name, X).fit(X, y[X.index]).predict_proba(X.mask(np.eye(*X.shape, dtype=bool)))


def draw_calibration(outcomes, share, path):
    """Draw how often the predicted class is right against its probability; tables count equally."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(9, 4.4), layout="constrained")
    titles = "Rows as they are", f"{share:.0%} of test values blanked"
    for side, (axes, title) in enumerate(zip(figure.subplots(1, 2), titles, strict=True)):
        axes.plot([0, 1], [0, 1], ":", color="grey")
        for name, tables in outcomes.items():
            sums = np.zeros((3, 10))
            for y, both in tables:
                said, right = both[side].max(axis=1), both[side].argmax(axis=1) == y
                bins = np.minimum(said * 10, 9).astype(int)
                sums += np.array([np.bincount(bins, w, 10) for w in (None, said, right)]) / len(y)
            gap = np.abs(sums[1] - sums[2]).sum() / len(tables)
            rows, said, right = sums[:, sums[0] > 0.002 * len(tables)]
            axes.plot(said / rows, right / rows, "o-", label=f"{name} (mean gap {gap:.3f})")
        axes.set(title=title, xlim=(0.2, 1.01), ylim=(0.2, 1.01))
        axes.set(xlabel="probability of the predicted class", ylabel="share that is right")
        axes.spines[["top", "right"]].set_visible(False)
        axes.legend(frameon=False, loc="lower right")
    figure.savefig(path, dpi=110)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("directory", type=Path)
    parser.add_argument("--models", nargs="+", choices=OWN_MODELS + PEERS, default=["AutoBayes"])
    parser.add_argument("--protocol", choices=BLANKED, default="folds")
    parser.add_argument("--tables", nargs="+", help="only these tables")
    parser.add_argument("--csv", type=Path, help="write every score to this file")
    parser.add_argument("--chart", type=Path, help="write a calibration chart to this file")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", bn.BNClassifyWarning)
    warnings.filterwarnings("ignore", "The least populated class")
    for name in set(arguments.models) & set(OWN_MODELS):
        warm_up(name)
    records, outcomes = [], {name: [] for name in arguments.models}
    for table, X, y in read_tables(arguments.directory, arguments.tables):
        for name in arguments.models:
            try:
                scores, outcome = evaluate(name, arguments.protocol, X, y)
            except bn.LimitError as error:
                print(f"{table:<20}{name:<26}skipped: {error}")
                continue
            records.append({"table": table, "model": name, **scores})
            outcomes[name].append(outcome)
            cells = "  ".join(f"{score} {value:.4f}" for score, value in scores.items())
            print(f"{table:<20}{name:<26}{cells}", flush=True)
    if not records:
        raise SystemExit(f"Nothing was scored. A table needs at least {MIN_ROWS} rows.")
    results = pd.DataFrame(records)
    groups = results.groupby("model", sort=False)
    means = groups.mean(numeric_only=True).assign(tables=groups.size())
    print(f"\nMeans\n{means.round(4).to_string()}")
    if arguments.csv:
        results.to_csv(arguments.csv, index=False, float_format="%.4f")
    if arguments.chart:
        draw_calibration(outcomes, BLANKED[arguments.protocol][-1], arguments.chart)


if __name__ == "__main__":
    main()
