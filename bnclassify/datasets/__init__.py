"""Two small real tables to try the classifiers on. CREDITS.md beside them names their sources."""

from importlib import resources

import pandas as pd

__all__ = ["load_credit", "load_votes"]

_CREDIT_ORDERS = {
    "checking_status": ["<0", "0<=X<200", ">=200", "no checking"],
    "savings_status": ["<100", "100<=X<500", "500<=X<1000", ">=1000", "no known savings"],
    "employment": ["unemployed", "<1", "1<=X<4", "4<=X<7", ">=7"],
    "job": [
        "unemp/unskilled non res",
        "unskilled resident",
        "skilled",
        "high qualif/self emp/mgmt",
    ],
}


def load_credit() -> tuple[pd.DataFrame, pd.Series]:
    """Load the German credit table, by Hans Hofmann of Universität Hamburg.

    Returns
    -------
    X : DataFrame of shape (1000, 20)
        Loan applicants: 9 columns of text, 4 of ordered categories and 7 of numbers.
    y : Series of shape (1000,)
        ``"good"`` or ``"bad"``.

    Examples
    --------
    >>> X, y = load_credit()
    >>> X.shape
    (1000, 20)
    """
    X, y = _load_csv("credit.csv")
    dtypes = {name: pd.CategoricalDtype(order, True) for name, order in _CREDIT_ORDERS.items()}
    return X.astype(dtypes), y


def load_votes() -> tuple[pd.DataFrame, pd.Series]:
    """Load the 1984 House votes, from the Congressional Quarterly Almanac by way of Jeff Schlimmer.

    Returns
    -------
    X : DataFrame of shape (435, 16)
        Each representative's votes: ``"y"``, ``"n"``, or empty where no position is known.
    y : Series of shape (435,)
        ``"democrat"`` or ``"republican"``.

    Examples
    --------
    >>> X, y = load_votes()
    >>> int(X.isna().sum().sum())
    392
    """
    return _load_csv("votes.csv")


def _load_csv(name: str) -> tuple[pd.DataFrame, pd.Series]:
    with resources.files(__name__).joinpath(name).open("rb") as file:
        table = pd.read_csv(file)
    return table.drop(columns="class"), table["class"]
