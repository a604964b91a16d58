"""What a report says of one of our own networks: what it is, what was trained, and its loss."""

from dataclasses import dataclass
from typing import Any

from tumor_model import Solution
from tumor_model.runs.representations.deep import DeepFields
from tumor_model.runs.representations.dense import DenseFields
from tumor_model.runs.representations.separable import SeparableFields
from verification.report import Section, Table
from verification.verdicts.verdict import Comparison


@dataclass(frozen=True)
class NetworkSummary:
    name: str
    size: str
    trained: str
    weights: int  # those that were trained
    loss: float
    loss_meaning: str


def trained_network(run: Solution | None) -> NetworkSummary | None:
    if run is None:
        return None
    details: Any = run.details
    if isinstance(run.representation, DeepFields) and details.get("widths"):
        widths = " to ".join(map(str, dict.fromkeys([min(details["widths"]), max(details["widths"])])))
        size = f"{details['depth']} hidden layers of {widths} tanh units{_in_windows(run)}"
        if (count := len(run.representation.windows[0].networks)) > 1:
            size = f"{count} networks, one a field, of {size}"
        meaning = "the sum of the scaled mean-square residuals of the worst field and window, at fresh points"
        return NetworkSummary("deep PINN", size, "every weight", details["weights"], details["loss"], meaning)
    if isinstance(run.representation, SeparableFields) and "radial_features" in details:
        size = f"{details['radial_features']} radial features by {details['harmonics']} harmonics"
        return NetworkSummary(
            "fast PINN",
            size + _in_windows(run),
            "the last layer alone: the hidden weights are random and fixed",
            details["weights"],
            details["residual_at_unseen_points"] ** 2,
            "the square of the scaled residual at points that training did not see",
        )
    if isinstance(run.representation, DenseFields) and details.get("best_epoch"):
        networks = [network.layers for network in run.representation.networks]
        hidden = [[biases.size for _, biases in layers[:-1]] for layers in networks]
        return NetworkSummary(
            "paper's recipe",
            f"hidden layers of {' and '.join(map(str, hidden))} tanh units",
            "every weight",
            sum(part.size for layers in networks for layer in layers for part in layer),
            details["losses"]["total"][details["best_epoch"] - 1],
            "the recipe's own total, in its best epoch",
        )
    return None


def network_section(network: NetworkSummary, result: Comparison) -> Section:
    worst = max(result.fields, key=lambda name: result.fields[name].relative_l2)
    error = f"{result.fields[worst].shown}, in {worst}"
    row = [network.name, network.size, network.trained, f"{network.weights:,}", f"{network.loss:.1e}", error]
    columns = ["network", "size", "what was trained", "weights trained", "loss", "true error"]
    caption = f"The loss is {network.loss_meaning}. The verdict rests on the true error alone."
    return Section("The network", [Table(columns, [row], caption)])


def _in_windows(run: Solution) -> str:
    return f", in each of {run.details['windows']} windows of time" if run.details["windows"] > 1 else ""
