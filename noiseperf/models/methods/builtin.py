"""Every built-in training method. To add one, write its function here under `@method`.

Like a user's loss, the function takes a setting and returns a criterion. One that needs more than
a criterion returns a `loop.Method`. Torch is imported inside, so that `--help` stays quick.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

from noiseperf.corpus.corpus import Corpus
from noiseperf.models.own.code import OwnCode

if TYPE_CHECKING:
    from noiseperf.models.methods.setting import Setting

Range = tuple[float, float]  # a setting's least and greatest value
Make = Callable[["Setting"], Any]

FACTORS = (1, 0.3, 3, 0.1, 10)
MAX_CANDIDATES = len(FACTORS)  # the length of every grid
EPOCHS_TO_ADAPT = 10  # STGN moves σ by a tenth of its start at each visit
MAX_CLASSES_TO_DIVIDE = 10  # STGN's 1 / softmax grows with the classes, and at 20 stops learning


def _no_defaults(corpus: Corpus) -> dict[str, float]:
    return {}


@dataclass(frozen=True)
class Kind:
    name: str
    make: Make
    settings: Mapping[str, Range] = field(default_factory=dict)  # beside rate_factor
    knob: str = "rate_factor"  # the one setting that tuning varies
    grid: tuple[float, ...] = FACTORS  # its default first
    needs: Literal["rate", "matrix", "clean"] | None = None
    task: str | None = None  # the only one that it suits
    trains: Literal["networks", "own models", "both"] = "networks"
    min_epochs: int = 1
    defaults: Callable[[Corpus], dict[str, float]] = _no_defaults  # where the usual would not suit
    code: OwnCode | None = None  # of a user's loss

    @property
    def departs(self) -> bool:
        """Whether it means to predict other labels than are given, which then cannot judge it."""
        return self.needs in ("matrix", "clean") or self.task == "tagging"

    @property
    def ranges(self) -> dict[str, Range]:
        return {**self.settings, "rate_factor": (1e-6, 1e6)}


METHODS: dict[str, Kind] = {}


def method(name: str, **traits: Any) -> Callable[[Make], Make]:
    """`traits` are the fields of `Kind`."""

    def register(make: Make) -> Make:
        METHODS[name] = Kind(name, make, **traits)
        return make

    return register


def _stgn_defaults(corpus: Corpus) -> dict[str, float]:
    too_many = corpus.task != "tagging" and len(corpus.labels) > MAX_CLASSES_TO_DIVIDE
    return {"divide": 0} if too_many else {}


Q = {"q": (1e-6, 1)}
WEIGHTS = {"alpha": (0, 1e6), "beta": (0, 1e6)}
RUNNING_MEAN = {"strength": (0, 1e6), "momentum": (0, 0.999)}
SIGMA = {"strength": (0, 1e6), "sigma": (0, 1e6)}
TAILORED = SIGMA | {"noise_rate": (0, 1), "forgetting": (0, 1e6), "clip": (1e-6, 1e12)}
TAILORED |= dict.fromkeys(("use_loss", "use_forgetting", "divide"), (0, 1))
STGN = {"knob": "strength", "needs": "rate", "min_epochs": EPOCHS_TO_ADAPT}


@method("ce", trains="both")
def cross_entropy(setting: "Setting") -> Any:
    from stgn import CrossEntropy

    return CrossEntropy()


@method("gce", settings=Q, knob="q", grid=(0.7, 0.4, 0.2, 1, 0.1))
def gce(setting: "Setting") -> Any:
    from stgn import GCE

    return GCE(setting.values["q"])


@method("smoothing", settings={"epsilon": (0, 1)}, knob="epsilon", grid=(0.1, 0.3, 0.6, 0.05, 0.8))
def smoothing(setting: "Setting") -> Any:
    from stgn import LabelSmoothing

    return LabelSmoothing(setting.values["epsilon"])


@method("sce", settings=WEIGHTS, knob="alpha", grid=(0.1, 1, 0.01, 6, 0.3))
def sce(setting: "Setting") -> Any:
    from stgn import SCE

    return SCE(setting.values["alpha"], setting.values.get("beta", 1))


@method("elr", settings=RUNNING_MEAN, knob="strength", grid=(3, 1, 7, 0.3, 10))
def elr(setting: "Setting") -> Any:
    from stgn import ELR

    sizes, values = (len(setting.given.classes), len(setting.given.labels)), setting.values
    return ELR(*sizes, values["strength"], values.get("momentum", 0.7))


@method(
    "co-teaching",
    settings={"ramp": (1, 1e6), "noise_rate": (0, 1)},
    knob="ramp",
    grid=(10, 5, 2, 15, 1),
    needs="rate",
    task="classification",
)
def co_teaching(setting: "Setting") -> Any:
    from noiseperf.models.methods.plans import CoTeaching

    return CoTeaching(setting.noise_rate, setting.values["ramp"])


@method("gnmp", settings=SIGMA, knob="strength")
def gnmp(setting: "Setting") -> Any:
    from stgn import GNMP

    return GNMP(_sigma(setting, 1e-3), seed=setting.seed)


@method("gnmo", settings=SIGMA, knob="strength")
def gnmo(setting: "Setting") -> Any:
    from stgn import GNMO

    return GNMO(_sigma(setting, 0.05 * 32 / setting.units_per_batch), seed=setting.seed)


@method("sln", settings=SIGMA, knob="strength")
def sln(setting: "Setting") -> Any:
    from stgn import SLN

    return SLN(_sigma(setting, 0.5), seed=setting.seed)


@method("stgn", settings=TAILORED, defaults=_stgn_defaults, **STGN)
def tailored(setting: "Setting") -> Any:
    return _stgn(setting, None)


@method("gce-stgn", settings=TAILORED | Q, defaults=_stgn_defaults, **STGN)
def tailored_gce(setting: "Setting") -> Any:
    from stgn import GCE

    return _stgn(setting, GCE(setting.values.get("q", 0.2)))


@method("noise-model", settings={"subset": (1, 1e12)}, needs="clean")
def noise_model(setting: "Setting") -> Any:
    from noiseperf.models.methods.plans import NoiseModelPlan

    return NoiseModelPlan(setting.given, *setting.clean_sample, setting.values.get("subset", 15))


@method("forward", needs="matrix")
def forward(setting: "Setting") -> Any:
    from stgn import ForwardCorrection

    return ForwardCorrection(setting.noise_matrix)


@method(
    "o-bias",
    settings={"bias": (0, 30)},
    knob="bias",
    grid=(2.3, 1.2, 3.5, 0.6, 4.6),
    task="tagging",
    trains="both",
)
def outside_bias(setting: "Setting") -> Any:
    from noiseperf.models.methods.plans import OutsideBias

    return OutsideBias(setting.values["bias"])


@method(
    "missed",
    settings={"purity": (1e-6, 1)},
    knob="purity",
    grid=(0.9, 0.75, 1, 0.6, 0.45),
    task="tagging",
)
def missed(setting: "Setting") -> Any:
    from noiseperf.models.methods.plans import MissedEntitiesPlan

    return MissedEntitiesPlan(setting.given, setting.values["purity"])


@method(
    "self-train",
    settings={"rounds": (0, 100)},
    knob="rounds",
    grid=(6, 3, 12, 1, 24),
    task="tagging",
)
def self_train(setting: "Setting") -> Any:
    from noiseperf.models.methods.self_training import SelfTraining

    return SelfTraining(setting.values["rounds"])


@method(
    "prune",
    settings={"share": (0, 1)},
    knob="share",
    grid=(0.5, 0.25, 1, 0.75, 0.1),
    task="classification",
    trains="own models",
)
def prune(setting: "Setting") -> Any:
    from noiseperf.models.methods.plans import Pruning

    return Pruning(setting.values["share"])


def _sigma(setting: "Setting", default: float) -> float:
    return setting.values["strength"] * setting.values.get("sigma", default)


def _stgn(setting: "Setting", base: Any) -> Any:
    """The published σ₀ × batch size: NoisyNER's for tokens, and SST-5's for texts."""
    import stgn

    values, published = setting.values, 5e-4 * 100 if setting.tagging else 1e-2 * 32
    return stgn.STGN(
        len(setting.given.classes),
        setting.noise_rate,
        _sigma(setting, published / setting.units_per_batch),
        base=base,
        use_loss=bool(values.get("use_loss", True)),
        use_forgetting=bool(values.get("use_forgetting", True)),
        forgetting_threshold=round(values.get("forgetting", 2)),
        clip=values.get("clip", 20),
        divide_by_probability=bool(values.get("divide", not setting.tagging)),
        seed=setting.seed,
        warn=False,  # the default is fitted to the corpus, and a stronger one was asked for
    )
