"""Each parameter's name, default, range and help, for the function, the form and the command.

Only the standard library is imported here, so that `--help` answers at once.
"""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from .errors import InputError

T = TypeVar("T")


@dataclass(frozen=True)
class Parameter(Generic[T]):
    """A number between `low` and `high`, one of `choices`, or a switch.

    `choices` maps each value to the words that a form shows for it.
    """

    name: str
    label: str
    default: T
    help: str
    low: float | None = None
    high: float | None = None
    choices: dict[Any, str] | None = None

    def check(self, value: T) -> T:
        """Return `value`, or raise `InputError` if it is not allowed."""
        given: Any = value
        if self.choices is not None and value not in self.choices:
            allowed = ", ".join(map(str, self.choices))
            raise InputError(f"{self.name} must be one of {allowed}, not {value!r}.")
        if self.low is not None and self.high is not None:
            whole = isinstance(self.default, int)
            if not self.low <= given <= self.high or (whole and given != int(given)):
                kind = "a whole number " if whole else ""
                span = f"from {self.low:g} to {self.high:g}"
                raise InputError(f"{self.name} must be {kind}{span}, not {value}.")
        return value


BINS = Parameter(
    "bins", "Bins", 0, "Number of equal intensity bins; 0 chooses bins to suit the data.", 0, 4096
)
SPREAD = Parameter(
    "spread",
    "Spread",
    "sd",
    "How the width of each intensity's neighbour distribution is measured.",
    choices={"sd": "s.d.", "mad": "MAD", "iqr": "IQR"},
)
STRENGTH = Parameter(
    "strength", "Strength", 1.0, "From 0, a straight line, to 1, the full redistribution.", 0, 1
)
TRIM = Parameter(
    "trim",
    "Trim rare",
    0.4,
    "Intensities rarer than this fraction of the usual density get less of the output range; "
    "0 is the published transform.",
    0,
    1,
)
CT_WINDOWS = {"brain": (40, 80), "soft": (40, 400), "lung": (-600, 1500), "bone": (400, 1800)}
CURVE = Parameter(
    "curve",
    "Curve",
    "isv",
    "isv redistributes contrast by the ISVs. For comparison: histogram equalisation, or a CT "
    "window (level/width in HU: brain 40/80, soft 40/400, lung -600/1500, bone 400/1800).",
    choices={"isv": "ISV", "equalise": "Equalise"} | {name: name.title() for name in CT_WINDOWS},
)
LEVELS = Parameter("levels", "Levels", 11, "Number of grey levels to keep.", 2, 256)
QUANTISE_METHOD = Parameter(
    "method",
    "Method",
    "hcq",
    "hcq evens out the relative error across tissues; uniform gives equal widths; quantile "
    "gives equal voxel counts; optimal gives the least squared error.",
    choices={"hcq": "HCQ", "uniform": "Uniform", "quantile": "Quantile", "optimal": "Optimal"},
)
CLASSES = Parameter("k", "Classes", 4, "Number of classes.", 2, 64)
CLUSTER_METHOD = Parameter(
    "method",
    "Method",
    "isd",
    "isd (ISDClstr) lets classes be as narrow or wide as their tissue; kmeans is exact k-means.",
    choices={"isd": "ISDClstr", "kmeans": "k-means"},
)
OPERATOR = Parameter(
    "operator",
    "Gradient",
    "sobel",
    "The edge detector. Sobel and Prewitt smooth across the difference that they take.",
    choices={"sobel": "Sobel", "prewitt": "Prewitt", "central": "Central difference"},
)
ALIGN_METHOD = Parameter(
    "method",
    "Method",
    "joint",
    "joint matches each section to several neighbours in one robust solve; chain passes the "
    "match from section to section, as the paper does, and always removes slow change.",
    choices={"joint": "Joint", "chain": "Chain"},
)
SLOW_CHANGE = Parameter(
    "slow_change",
    "Slow change",
    "keep",
    "Gradual change along the stack may be anatomy (keep) or fading and drift (remove).",
    choices={"keep": "Keep", "remove": "Remove"},
)
MAP_DEGREE = Parameter(
    "degree", "Degree", 1, "1 fits a gain and an offset; 2 and 3 also bend the map.", 1, 3
)
MATCH_MEASURE = Parameter(
    "measure",
    "Measure",
    "likelihood",
    "How densities are compared: likelihood heeds rare intensities too; squared differences "
    "follow the peaks.",
    choices={"likelihood": "Likelihood", "squared": "Squared difference"},
)
SMOOTHING = Parameter(
    "smoothing",
    "Smoothing",
    1.0,
    "How strongly a voxel follows its neighbours when refining; 0 turns the spatial prior off.",
    0,
    5,
)
BIAS = Parameter(
    "bias",
    "Bias field",
    "auto",
    "Remove a smooth MR bias field when refining. auto does so where it finds one, never on CT.",
    choices={"auto": "Automatic", "on": "On", "off": "Off"},
)
SECTION_AXIS = Parameter(
    "axis",
    "Along",
    0,
    "The axis along which the sections are stacked: 0 is z, 1 is y and 2 is x.",
    choices={0: "z", 1: "y", 2: "x"},
)
