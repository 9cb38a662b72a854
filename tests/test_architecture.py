"""Model families are independent, and a classifier added by the documented recipe is complete."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from numpy.testing import assert_array_equal

import bnclassify as bn
from bnclassify.estimators.base import ESTIMATORS
from tests.support import make_mixed_table

ROOT = Path(__file__).parents[1]
MODELS = {
    "discrete": "bn.TAN()",
    "discriminative": "bn.TAN(parameters='conditional')",
    "gaussian": "bn.GaussianBayes()",
    "multinomial": "bn.MultinomialBayes()",
    "ensemble": "bn.AutoBayes()",
}
PROGRAM = """
import numpy as np
import bnclassify as bn

assert bn.__file__.startswith({directory!r})
y = np.arange(60) % 2
X = np.random.default_rng(0).poisson(1 + 6 * np.eye(2)[y])
for model in [{models}]:
    model.fit(X, y).save("model.bnc")
    assert bn.load("model.bnc").score(X, y) > 0.9
"""


@pytest.mark.parametrize(
    ("family", "estimators", "dependents"),
    [
        ("ensemble", "auto", []),
        ("multinomial", "multinomial", []),
        ("gaussian", "gaussian auto", ["ensemble"]),
        ("discriminative", "auto", ["ensemble"]),
        (
            "discrete",
            "network aode belief naive one_dependence many_dependence",
            ["discriminative"],  # it has no estimator but these
        ),
    ],
)
def test_deleting_a_family_leaves_the_others_working(family, estimators, dependents, tmp_path):
    package = tmp_path / "bnclassify"
    shutil.copytree(Path(bn.__file__).parent, package)
    shutil.rmtree(package / family)
    if "ensemble" in dependents:  # the one family that imports others
        shutil.rmtree(package / "ensemble")
    exports = (package / "__init__.py").read_text()
    for name in estimators.split():
        (package / "estimators" / f"{name}.py").unlink()
        exports = re.sub(rf"from bnclassify.estimators.{name} .*\n", "", exports)
    (package / "__init__.py").write_text(exports)
    models = [model for name, model in MODELS.items() if name not in (family, *dependents)]
    program = PROGRAM.format(directory=str(package), models=", ".join(models))
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)


def test_the_recipe_for_a_classifier_fits_saves_and_loads(tmp_path):
    page = (ROOT / "docs" / "development.md").read_text("utf-8")
    recipe = re.search(r"## Add a classifier.*?```python\n(.*?)```", page, re.DOTALL)[1]
    scope = {"__name__": "bnclassify.estimators.network"}  # dataclasses need a module that exists
    exec(recipe, scope)
    try:
        X, y = make_mixed_table()
        model = scope["ChainBayes"]().fit(X, y)
        assert set(model.dag_.get_parents("shape")) == {"kind", "colour"}
        model.save(tmp_path / "model.bnc")
        loaded = bn.load(tmp_path / "model.bnc")
    finally:
        del ESTIMATORS["ChainBayes"]
    assert type(loaded) is type(model)
    assert_array_equal(loaded.predict_proba(X), model.predict_proba(X))
