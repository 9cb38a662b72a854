"""MultinomialBayes beside scikit-learn's MultinomialNB, at its default and tuned.

    python benchmarks/text.py FILE --train 10003

FILE is a CSV file with the columns `text` and `class`. Its first rows are the training set.
"""

import argparse

import numpy as np
import pandas as pd
from harness import format_seconds, measure_megabytes, measure_seconds, print_heading, print_row
from sklearn.feature_extraction.text import CountVectorizer, HashingVectorizer, TfidfVectorizer
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import MultinomialNB

import bnclassify as bn


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("file")
    parser.add_argument("--train", type=int, required=True)
    arguments = parser.parse_args()
    table = pd.read_csv(arguments.file)
    train, test = table[: arguments.train], table[arguments.train :]
    vectorizer = CountVectorizer().fit(train["text"])
    X, X_test = vectorizer.transform(train["text"]), vectorizer.transform(test["text"])
    y, y_test = train["class"].to_numpy(object), test["class"].to_numpy(object)
    alphas = {"alpha": [1, 0.3, 0.1, 0.03, 0.01]}
    models = {
        "`MultinomialBayes()`": bn.MultinomialBayes(),
        '`MultinomialBayes(parameters="bayes")`': bn.MultinomialBayes(parameters="bayes"),
        "`MultinomialNB()`": MultinomialNB(),
        "the same, tuned for accuracy": GridSearchCV(MultinomialNB(), alphas),
        "the same, tuned for log loss": GridSearchCV(
            MultinomialNB(), alphas, scoring="neg_log_loss"
        ),
    }
    print_heading("model", "accuracy", "log loss", "fit", "predict")
    for name, model in models.items():
        fit = measure_seconds(lambda model=model: model.fit(X, y))
        predict = measure_seconds(lambda model=model: model.predict_proba(X_test))
        scores = (
            np.mean(model.predict(X_test) == y_test),
            log_loss(y_test, model.predict_proba(X_test)),
        )
        print_row(
            name,
            *(f"{score:.3f}" for score in scores),
            format_seconds(fit),
            format_seconds(predict),
        )

    print_heading(
        "log loss with", "`MultinomialBayes()`", '`parameters="bayes"`', "`MultinomialNB()`"
    )
    for name, terms in {
        "words and bigrams": CountVectorizer(ngram_range=(1, 2)),
        "words, bigrams and trigrams": CountVectorizer(ngram_range=(1, 3)),
        "tf-idf of words": TfidfVectorizer(),
    }.items():
        X, X_test = terms.fit_transform(train["text"]), terms.transform(test["text"])
        posteriors = (model.fit(X, y).predict_proba(X_test) for model in [*models.values()][:3])
        print_row(name, *(f"{log_loss(y_test, posterior):.3f}" for posterior in posteriors))

    batch = HashingVectorizer(alternate_sign=False, norm=None).transform(train["text"])

    def stream():
        model = bn.MultinomialBayes()
        for _ in range(-(-1_000_000 // len(y))):
            model.partial_fit(batch, y)

    print_heading("a million documents by `partial_fit`, hashed", "peak MB")
    print_row(format_seconds(measure_seconds(stream)), round(measure_megabytes(stream)))


if __name__ == "__main__":
    main()
