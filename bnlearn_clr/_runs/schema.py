"""The shape of a config."""

from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

_Item = TypeVar("_Item")


def _as_text(value: Any) -> Any:
    return str(value) if type(value) is int else value


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [] if value is None else [value]


def _as_mapping(value: Any) -> Any:
    return {} if value is None else value


Name = Annotated[str, BeforeValidator(_as_text)]
Words = Annotated[str, Field(min_length=1), BeforeValidator(_as_text)]
Several = Annotated[list[_Item], BeforeValidator(_as_list)]
ByName = Annotated[dict[str, _Item], BeforeValidator(_as_mapping)]

MethodName = Literal["stratified", "kfold", "grouped", "time", "holdout", "learning-curve"]
MetricName = Literal[
    "log_loss", "cll", "error", "brier", "auc", "calibration_error", "rps", "cost", "log_likelihood"
]
ModelType = Literal[
    "bnc",
    "clr",
    "class-shares",
    "decision-tree",
    "gradient-boosting",
    "logistic-regression",
    "random-forest",
    "network",
    "expert",
    "independent",
]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


class ReadingKeys(Section):
    """The options of `read_table`."""

    delimiter: str | None = None
    decimal: str | None = None
    encoding: Name | None = None
    header_row: int | None = None
    sheet: Any = None
    text_columns: Several[Name] = []


class KnowledgeKeys(Section):
    """What is known about the data. Each key is an argument of every model."""

    class_order: list[Any] | None = None
    monotone: ByName[Any] = {}
    levels: ByName[list[Any]] = {}
    categorical: Several[Name] = []
    bins: ByName[list[Any]] = {}
    missing_values: ByName[Any] = {}
    special_values: ByName[Any] = {}
    weighting: Literal["auto", "counts", "relative"] = "auto"
    costs: dict[str, Any] | None = None
    horizon: Any = None


class FileKeys(Section):
    path: Name
    target: Name | None = None
    follow_up: Name | None = None
    test: Name | None = None
    ignore: Several[Name] = []
    id: Name | None = None
    weight: Name | None = None
    group: Name | None = None
    time: Name | None = None
    subgroups: list[Name] | None = None


class DatasetSpec(ReadingKeys, KnowledgeKeys, FileKeys):
    def part(self, section: type[Section]) -> dict[str, Any]:
        """The keys of one part that say something."""
        return self.model_dump(include=set(section.model_fields), exclude_defaults=True)


class ModelSpec(Section):
    """Any other key is an argument of the estimator."""

    model_config = ConfigDict(extra="allow")

    type: ModelType = "bnc"
    preset: str | None = None
    grid: ByName[Annotated[list[Any], Field(min_length=1)]] = {}

    @property
    def arguments(self) -> dict[str, Any]:
        return dict(self.model_extra or {})

    @property
    def can_be_saved(self) -> bool:
        """Whether it is ours to save, and not a baseline."""
        return self.type in ("bnc", "clr", "network")

    @property
    def has_class(self) -> bool:
        return self.type not in ("network", "expert", "independent")

    @property
    def expert(self) -> Any:
        """The path of its expert's file, or None."""
        return self.arguments.get("expert")

    @property
    def missing(self) -> Any:
        return self.arguments.get("missing", "marginalize")


class Evaluation(Section):
    method: MethodName = "stratified"
    folds: int = Field(default=5, ge=2, le=100_000)
    repeats: int = Field(default=1, ge=1, le=1_000)
    sizes: Several[Annotated[int, Field(ge=1)]] = []
    seed: int = Field(default=0, ge=0, lt=2**31)
    metrics: Several[MetricName] = Field(default=["log_loss", "error"], min_length=1)
    reference: Name | None = None
    thresholds: Several[Annotated[float, Field(gt=0, lt=1)]] = Field(default=[], max_length=100)

    @property
    def distinct_metrics(self) -> list[str]:
        return list(dict.fromkeys(self.metrics))

    @property
    def is_curve(self) -> bool:
        return self.method == "learning-curve"

    @property
    def can_drift(self) -> bool:
        """Whether the test rows may come from another population than the training rows."""
        return self.method in ("holdout", "time")

    @property
    def unused(self) -> set[str]:
        """The keys that mean nothing under this method."""
        return {
            "grouped": {"sizes", "repeats"},
            "time": {"sizes", "repeats"},
            "holdout": {"sizes", "repeats", "folds"},
            "learning-curve": {"folds", "thresholds"},
        }.get(self.method, {"sizes"})


class Query(Section):
    """The arguments of `Network.query_interval`."""

    variable: Several[Name] = Field(min_length=1)
    evidence: ByName[Any] = {}
    likelihoods: ByName[dict[str, Any]] = {}
    do: ByName[Any] = {}
    level: float = Field(default=0.9, gt=0, lt=1)
    value_of_information: bool = False


class Exports(Section):
    models: list[Name] | None = None
    formats: Several[Literal["html", "sql", "net", "xdsl", "bif", "xmlbif", "dot"]] = ["bif"]
    title: Words | None = None
    labels: ByName[Words] = {}


class Parallel(Section):
    n_jobs: int = Field(default=1, ge=-1, le=1_024)
    dask: str | None = None


class Config(Section):
    version: Literal[1]
    datasets: dict[str, DatasetSpec] = Field(min_length=1)
    models: dict[str, Annotated[ModelSpec, BeforeValidator(_as_mapping)]] = Field(min_length=1)
    evaluation: Annotated[Evaluation, BeforeValidator(_as_mapping)] = Evaluation()
    queries: ByName[Query] = Field(default={}, max_length=100)
    exports: Annotated[Exports, BeforeValidator(_as_mapping)] = Exports()
    parallel: Annotated[Parallel, BeforeValidator(_as_mapping)] = Parallel()

    @property
    def has_class(self) -> bool:
        return next(iter(self.models.values())).has_class

    @property
    def can_drift(self) -> bool:
        return self.evaluation.can_drift and self.has_class

    @property
    def missing(self) -> Any:
        """How its networks with no class treat a blank, on which they must agree."""
        networks = (model for model in self.models.values() if model.type == "network")
        return next((model.missing for model in networks), "marginalize")

    @property
    def reference(self) -> str:
        """The model with which the others are compared."""
        return self.evaluation.reference or next(iter(self.models))

    @property
    def exported(self) -> list[str]:
        """The models that are also fitted on all rows, and saved."""
        if self.exports.models is not None:
            return list(dict.fromkeys(self.exports.models))
        return [name for name, model in self.models.items() if model.can_be_saved]
