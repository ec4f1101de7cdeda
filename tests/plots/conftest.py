import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

from bnlearn_clr import BNCClassifier
from tests.plots.support import loans
from tests.runs.support import patients


@pytest.fixture
def ax():
    return FigureCanvasAgg(Figure((9, 7), layout="constrained")).figure.add_subplot()


@pytest.fixture(scope="package")
def signed():
    frame = patients(300)
    model = BNCClassifier.from_preset(
        "bnc-2p",
        monotone={"age": "+", "dose": "-"},
        levels={"dose": ["high", "mid", "low"]},
        class_order=["no", "yes"],
    )
    return model.fit(frame.drop(columns="ill"), frame["ill"]), frame.drop(columns="ill")


@pytest.fixture(scope="package")
def lender():
    X, y = loans()
    known = {"special_values": {"debt": [-9]}, "class_order": ["due", "late"]}
    return BNCClassifier(missing="state", **known).fit(X, y), X
